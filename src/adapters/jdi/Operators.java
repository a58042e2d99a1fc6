// Java's operators and primitive casts, on local values.

import com.sun.jdi.ObjectReference;
import com.sun.jdi.StringReference;
import java.util.Objects;
import java.util.function.Supplier;

final class Operators {
    private Operators() {}

    static boolean truth(Object value) {
        if (Heap.unboxed(value) instanceof Boolean flag) return flag;
        throw new Failure("A boolean is needed here, not " + Types.nameOf(value) + ".");
    }

    static boolean isNumber(Object value) {
        Object plain = Heap.unboxed(value);
        return plain instanceof Number || plain instanceof Character;
    }

    private static Number number(Object value) {
        Object plain = Heap.unboxed(value);
        if (plain instanceof Character character) return (int) character;
        if (plain instanceof Number number) return number;
        throw new Failure("A number is needed here, not " + Types.nameOf(value) + ".");
    }

    static int index(Object value) {
        if (!promoted(value, 0).equals("int")) {
            throw new Failure("An int is needed here, not " + Types.nameOf(value) + ".");
        }
        return number(value).intValue();
    }

    /** The text that concatenation makes of a value. */
    static String text(Frame frame, Object value) throws Exception {
        Object plain = Heap.unboxed(value);
        if (plain instanceof StringReference text) return text.value();
        return plain instanceof ObjectReference object ? text(frame, frame.call(object, "toString"))
                                                       : String.valueOf(plain);
    }

    static Object cast(Object value, String primitive) {
        if (primitive.equals("boolean")) return truth(value);
        return McpArithmetic.cast(number(value), primitive);
    }

    /** The type in which arithmetic on the two is done. */
    static String promoted(Object left, Object right) {
        return McpArithmetic.promoted(number(left), number(right));
    }

    /** {@code operator} is the name of a {@code Tree.Kind}, as it is for {@link #binary}. */
    static Object unary(String operator, Object value) {
        if (operator.equals("LOGICAL_COMPLEMENT")) return !truth(value);
        return checked(() -> McpArithmetic.unary(operator, number(value)));
    }

    static Object binary(Frame frame, String operator, Object left, Object right) throws Exception {
        if (operator.equals("PLUS") && (isText(left) || isText(right))) return text(frame, left) + text(frame, right);
        if (operator.equals("EQUAL_TO")) return same(frame, left, right);
        if (operator.equals("NOT_EQUAL_TO")) return !same(frame, left, right);
        if (!(Heap.unboxed(left) instanceof Boolean flag)) return arithmetic(operator, left, right);
        Boolean result = McpArithmetic.logical(operator, flag, truth(right));
        if (result == null) throw new Failure("A number is needed here, not boolean.");
        return result;
    }

    private static boolean isText(Object value) {
        return value instanceof String || value instanceof StringReference;
    }

    /** Objects are compared by identity, strings too: that difference may be the very bug. */
    private static boolean same(Frame frame, Object left, Object right) throws Exception {
        if (!Types.isPrimitive(Types.nameOf(left)) && !Types.isPrimitive(Types.nameOf(right))) {
            if (left == null || right == null) return left == right;
            return Objects.equals(interned(frame, left), interned(frame, right));
        }
        if (Heap.unboxed(left) instanceof Boolean flag) return flag == truth(right);
        return (Boolean) arithmetic("EQUAL_TO", left, right);
    }

    private static Object interned(Frame frame, Object value) throws Exception {
        return value instanceof String ? frame.call((ObjectReference) Heap.remote(frame.session(), value), "intern")
                                       : value;
    }

    private static Object arithmetic(String operator, Object left, Object right) {
        return checked(() -> McpArithmetic.binary(operator, number(left), number(right)));
    }

    private static Object checked(Supplier<Object> operation) {
        try {
            return operation.get();
        } catch (ArithmeticException refused) {
            throw new Failure(refused.toString());
        }
    }
}
