import java.util.List;

/** Exceptions that pass through handlers which throw them again. */
public class Unwinds {
    static class Door implements AutoCloseable {
        @Override
        public void close() {
            System.out.println("closed");
        }
    }

    static void fail(String why) {
        throw new IllegalStateException(why); // @fail
    }

    static void guarded(String why) {
        try (Door door = new Door()) {
            synchronized (door) {
                List.of(why).forEach(Unwinds::fail);
            }
        } finally {
            System.out.println("finally");
        }
    }

    @SuppressWarnings("finally")
    static void swallowed() {
        try {
            fail("swallowed");
        } finally {
            return;
        }
    }

    static void handled() {
        try {
            guarded("caught by the caller"); // @passes
            System.out.println("not reached");
        } catch (IllegalStateException expected) {
            System.out.println("recovered"); // @catches
        }
        try {
            try {
                fail("caught in the same method");
            } finally {
                System.out.println("inner");
            }
        } catch (RuntimeException expected) {
            if (expected.getMessage().isEmpty()) throw expected;
        }
        swallowed();
    }

    static void chained() {
        RuntimeException outer;
        try {
            fail("root");
            return;
        } catch (IllegalStateException root) {
            outer = new RuntimeException("outer", new IllegalArgumentException("middle", root)); // @wrap
            root.initCause(outer);
        }
        outer.addSuppressed(new ArithmeticException("aside")); // @aside
        throw outer; // @outer
    }

    public static void main(String[] args) {
        handled();
        if (args.length > 0) chained();
        try {
            guarded("fatal");
        } catch (ArithmeticException other) {
            System.out.println("not reached");
        }
    }
}
