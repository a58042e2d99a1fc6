// Java's operators and primitive casts, on local values.

import com.sun.jdi.ObjectReference;
import com.sun.jdi.StringReference;
import java.util.List;
import java.util.Objects;

final class Operators {
    private static final List<String> PROMOTIONS = List.of("double", "float", "long");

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
        Number number = number(value);
        return switch (primitive) {
            case "byte" -> (Object) number.byteValue();
            case "short" -> (Object) number.shortValue();
            case "char" -> (Object) (char) number.intValue();
            case "int" -> (Object) number.intValue();
            case "long" -> (Object) number.longValue();
            case "float" -> (Object) number.floatValue();
            default -> (Object) number.doubleValue();
        };
    }

    /** The type in which arithmetic on the two is done. */
    static String promoted(Object left, Object right) {
        List<String> types = List.of(Types.nameOf(number(left)), Types.nameOf(number(right)));
        for (String type : PROMOTIONS) {
            if (types.contains(type)) return type;
        }
        return "int";
    }

    /** {@code operator} is the name of a {@code Tree.Kind}, as it is for {@link #binary}. */
    static Object unary(String operator, Object value) {
        return switch (operator) {
            case "LOGICAL_COMPLEMENT" -> !truth(value);
            case "BITWISE_COMPLEMENT" -> arithmetic("XOR", value, -1);
            case "UNARY_MINUS" -> arithmetic("MULTIPLY", value, -1);
            default -> cast(value, promoted(value, 0));
        };
    }

    static Object binary(Frame frame, String operator, Object left, Object right) throws Exception {
        if (operator.equals("PLUS") && (isText(left) || isText(right))) return text(frame, left) + text(frame, right);
        if (operator.equals("EQUAL_TO")) return same(frame, left, right);
        if (operator.equals("NOT_EQUAL_TO")) return !same(frame, left, right);
        if (!(Heap.unboxed(left) instanceof Boolean flag)) return arithmetic(operator, left, right);
        return switch (operator) {
            case "AND" -> flag & truth(right);
            case "OR" -> flag | truth(right);
            case "XOR" -> flag ^ truth(right);
            default -> throw new Failure("A number is needed here, not boolean.");
        };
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
        boolean shifts = operator.endsWith("_SHIFT");
        String type = promoted(left, right);
        boolean isReal = type.equals("double") || type.equals("float");
        if (shifts && !isReal) type = promoted(left, 0);
        Number a = (Number) cast(left, type);
        Number b = (Number) cast(right, type);
        // Done in the widest type and then narrowed, which gives the same bits as the narrow operation.
        Object result = compute(operator, a, b, isReal);
        if (result == null && isReal) throw new Failure("Bitwise operators need whole numbers.");
        if (result == null) result = bitwise(operator, a.longValue(), b.longValue(), type.equals("int") ? 32 : 64);
        return result instanceof Boolean ? result : cast(result, type);
    }

    /** Null for a bitwise operator. */
    private static Object compute(String operator, Number left, Number right, boolean isReal) {
        long a = left.longValue();
        long b = right.longValue();
        if (!isReal && b == 0 && (operator.equals("DIVIDE") || operator.equals("REMAINDER"))) {
            throw new Failure("java.lang.ArithmeticException: / by zero");
        }
        // A double cannot hold every long, so whole numbers are compared by their order.
        double x = isReal ? left.doubleValue() : Long.compare(a, b);
        double y = isReal ? right.doubleValue() : 0;
        // Without the casts, Java would make both results doubles.
        return switch (operator) {
            case "PLUS" -> isReal ? x + y : (Object) (a + b);
            case "MINUS" -> isReal ? x - y : (Object) (a - b);
            case "MULTIPLY" -> isReal ? x * y : (Object) (a * b);
            case "DIVIDE" -> isReal ? x / y : (Object) (a / b);
            case "REMAINDER" -> isReal ? x % y : (Object) (a % b);
            case "LESS_THAN" -> x < y;
            case "LESS_THAN_EQUAL" -> x <= y;
            case "GREATER_THAN" -> x > y;
            case "GREATER_THAN_EQUAL" -> x >= y;
            case "EQUAL_TO" -> x == y;
            default -> null;
        };
    }

    private static long bitwise(String operator, long a, long b, int bits) {
        long distance = b & bits - 1;
        return switch (operator) {
            case "AND" -> a & b;
            case "OR" -> a | b;
            case "XOR" -> a ^ b;
            case "LEFT_SHIFT" -> a << distance;
            case "RIGHT_SHIFT" -> a >> distance;
            default -> (a & -1L >>> Long.SIZE - bits) >>> distance;
        };
    }
}
