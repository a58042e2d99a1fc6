import java.lang.reflect.InvocationTargetException;

/** Exceptions that are handled, then one that is not. */
public class Faults {
    public static void reject() {
        throw new IllegalStateException("handled"); // @handled
    }

    static int parse(String text) {
        return Integer.parseInt(text); // @parse
    }

    public static void main(String[] args) throws Exception {
        try {
            Faults.class.getMethod("reject").invoke(null);
        } catch (InvocationTargetException expected) {
            System.out.println("recovered");
        }
        parse("twelve");
    }
}
