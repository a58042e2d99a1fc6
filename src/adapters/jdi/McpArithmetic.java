// Java's arithmetic on boxed numbers and characters. It is also loaded into the program, so it uses only java.base.

import java.util.List;

final class McpArithmetic {
    private McpArithmetic() {}

    private static Number number(Object value) {
        if (value instanceof Character character) return (int) character;
        return (Number) value;
    }

    static Object cast(Object value, String primitive) {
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
        List<Class<?>> types = List.of(left.getClass(), right.getClass());
        if (types.contains(Double.class)) return "double";
        if (types.contains(Float.class)) return "float";
        return types.contains(Long.class) ? "long" : "int";
    }

    /** {@code operator} is the name of a {@code Tree.Kind}, as it is for {@link #binary}. */
    static Object unary(String operator, Object value) {
        return switch (operator) {
            case "BITWISE_COMPLEMENT" -> binary("XOR", value, -1);
            case "UNARY_MINUS" -> binary("MULTIPLY", value, -1);
            default -> cast(value, promoted(value, 0));
        };
    }

    /** Null for an operator that does not apply to booleans. */
    static Boolean logical(String operator, boolean left, boolean right) {
        return switch (operator) {
            case "AND" -> left & right;
            case "OR" -> left | right;
            case "XOR" -> left ^ right;
            default -> null;
        };
    }

    static Object binary(String operator, Object left, Object right) {
        boolean shifts = operator.endsWith("_SHIFT");
        String type = promoted(left, right);
        boolean isReal = type.equals("double") || type.equals("float");
        if (shifts && !isReal) type = promoted(left, 0);
        Number a = (Number) cast(left, type);
        Number b = (Number) cast(right, type);
        // Done in the widest type and then narrowed, which gives the same bits as the narrow operation.
        Object result = compute(operator, a, b, isReal);
        if (result == null && isReal) throw new ArithmeticException("Bitwise operators need whole numbers.");
        if (result == null) result = bitwise(operator, a.longValue(), b.longValue(), type.equals("int") ? 32 : 64);
        return result instanceof Boolean ? result : cast(result, type);
    }

    /** Null for a bitwise operator. */
    private static Object compute(String operator, Number left, Number right, boolean isReal) {
        long a = left.longValue();
        long b = right.longValue();
        if (!isReal && b == 0 && (operator.equals("DIVIDE") || operator.equals("REMAINDER"))) {
            throw new ArithmeticException("/ by zero");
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
