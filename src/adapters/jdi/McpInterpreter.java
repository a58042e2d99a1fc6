// Runs inside the program, for a call that takes a lambda or a method reference. The JVM cannot call back into the
// debugger, so the lambda has to be an object there. It uses only java.base.
//
// Lambdas.java loads it, and writes its input.

import java.lang.reflect.Array;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

final class McpInterpreter {
    /** What this interpreter cannot do, as against an exception of the program's. */
    static final class Refusal extends RuntimeException {
        private static final long serialVersionUID = 1;

        Refusal(String message) {
            super(message);
        }
    }

    /** A word, or a list in brackets that starts with one. */
    record Node(String word, List<Node> parts) {
        Node part(int index) {
            return parts.get(index);
        }
    }

    /** {@code type} is the one that the compiler would know, or null where erasure has hidden it. */
    record Typed(Object value, Class<?> type) {
        boolean isPrimitive() {
            return type != null && type.isPrimitive();
        }
    }

    /** What a dot follows. {@code self} is null for a class. */
    record Owner(Class<?> type, Object self) {}

    /** A lambda, or a method reference with its {@code owner}, whose interface is not known yet. */
    record Function(Node node, Map<String, Typed> locals, Owner owner) {
        boolean fits(Method wanted) {
            int arity = wanted.getParameterCount();
            if (owner != null) return McpMembers.canRefer(owner, node.part(1).word(), arity);
            String unfit = wanted.getReturnType() == void.class ? "valued" : "void";
            return node.part(1).parts().size() == arity && !node.part(0).word().equals(unfit);
        }
    }

    private static final Typed VOID = new Typed(null, void.class);

    private final Object[] constants;

    private McpInterpreter(Object[] constants) {
        this.constants = constants;
    }

    /** Gives the result, and the name of its type if that is primitive or void. */
    static Object[] run(String code, Object[] constants) throws Throwable {
        Node tree = parse(new ArrayDeque<>(Arrays.asList(code.split(" +"))));
        Typed result = new McpInterpreter(constants).value(tree, new HashMap<>());
        return new Object[] {result.value(), result.isPrimitive() ? result.type().getName() : null};
    }

    private static Node parse(Deque<String> words) {
        String first = words.pop();
        if (!first.equals("(")) return new Node(first, List.of());
        Node node = new Node(words.pop(), new ArrayList<>());
        while (!words.peek().equals(")")) node.parts().add(parse(words));
        words.pop();
        return node;
    }

    private Typed value(Node node, Map<String, Typed> locals) throws Throwable {
        return switch (node.word()) {
            case "constant" -> {
                Object value = constant(node.part(0));
                yield new Typed(value, McpMembers.typeNamed(node.part(1).word(), value));
            }
            case "text" -> new Typed(((String) constant(node.part(0))).intern(), String.class);
            case "local", "field", "index" -> variable(node, locals).load().get();
            case "assign", "update", "postfix" -> assign(node, locals);
            case "call" -> call(owner(node.part(0), locals), node.part(1).word(), values(node, 2, locals));
            case "items" -> array(type(node.part(0)), values(node, 1, locals));
            case "cast" -> cast(value(node.part(1), locals), type(node.part(0)));
            case "instanceof" -> primitive(type(node.part(0)).isInstance(value(node.part(1), locals).value()));
            case "CONDITIONAL_AND" -> primitive(holds(node.part(0), locals) && holds(node.part(1), locals));
            case "CONDITIONAL_OR" -> primitive(holds(node.part(0), locals) || holds(node.part(1), locals));
            case "LOGICAL_COMPLEMENT" -> primitive(!holds(node.part(0), locals));
            case "choose" -> choose(node, locals);
            case "lambda" -> new Typed(new Function(node, new HashMap<>(locals), null), null);
            case "reference" -> new Typed(new Function(node, null, owner(node.part(0), locals)), null);
            default -> node.parts().size() == 1
                    ? primitive(McpArithmetic.unary(node.word(), number(value(node.part(0), locals))))
                    : binary(node.word(), value(node.part(0), locals), value(node.part(1), locals));
        };
    }

    private List<Typed> values(Node node, int first, Map<String, Typed> locals) throws Throwable {
        List<Typed> values = new ArrayList<>();
        for (Node part : node.parts().subList(first, node.parts().size())) values.add(value(part, locals));
        return values;
    }

    private Object constant(Node index) {
        return constants[Integer.parseInt(index.word())];
    }

    private Class<?> type(Node node) {
        return node.word().equals("type") ? (Class<?>) constant(node.part(0)) : McpMembers.typeNamed(node.word(), null);
    }

    private Owner owner(Node node, Map<String, Typed> locals) throws Throwable {
        if (node.word().equals("type")) return new Owner(type(node), null);
        Typed target = value(node, locals);
        if (target.isPrimitive()) throw new Refusal("A value of type " + target.type() + " is not an object.");
        if (target.value() == null) throw new NullPointerException("the value before a dot or a bracket is null");
        // A field belongs to the declared class, where that has one of this name.
        return new Owner(target.type() != null ? target.type() : target.value().getClass(), target.value());
    }

    /** Null unless it returns. */
    private Typed execute(Node node, Map<String, Typed> locals) throws Throwable {
        switch (node.word()) {
            case "return":
                return node.parts().isEmpty() ? VOID : value(node.part(0), locals);
            case "if":
                return execute(node.part(holds(node.part(0), locals) ? 1 : 2), locals);
            case "block":
                for (Node statement : node.parts()) {
                    Typed returned = execute(statement, locals);
                    if (returned != null) return returned;
                }
                return null;
            case "declare":
                locals.put(node.part(0).word(), value(node.part(1), locals));
                return null;
            default:
                value(node, locals);
                return null;
        }
    }

    private interface Load {
        Typed get() throws Throwable;
    }

    private interface Store {
        void set(Typed value) throws Throwable;
    }

    /** {@code store} is null for a final one. */
    private record Place(Load load, Store store) {}

    private Place variable(Node node, Map<String, Typed> locals) throws Throwable {
        if (node.word().equals("local")) {
            String name = node.part(0).word();
            return new Place(() -> locals.get(name), value -> locals.put(name, value));
        }
        Owner owner = owner(node.part(0), locals);
        Object self = owner.self();
        boolean isArray = self != null && self.getClass().isArray();
        if (node.word().equals("index")) {
            if (!isArray) throw new Refusal(owner.type().getName() + " is not an array. Call its get.");
            int index = (Integer) convert(value(node.part(1), locals), int.class);
            if (index < 0 || index >= Array.getLength(self)) throw new ArrayIndexOutOfBoundsException(index);
            Class<?> type = self.getClass().getComponentType();
            return new Place(() -> new Typed(Array.get(self, index), type == Object.class ? null : type),
                    value -> Array.set(self, index, value.value()));
        }
        String name = node.part(1).word();
        if (isArray && name.equals("length")) return new Place(() -> primitive(Array.getLength(self)), null);
        Field field = McpMembers.field(owner, name);
        Class<?> type = McpMembers.known(field.getGenericType(), field.getType());
        return new Place(() -> new Typed(field.get(self), type),
                McpMembers.isFinal(field) ? null : value -> field.set(self, value.value()));
    }

    private Typed assign(Node node, Map<String, Typed> locals) throws Throwable {
        Place place = variable(node.part(0), locals);
        if (place.store() == null) throw new Refusal("Cannot assign to a final field.");
        Typed old = place.load().get();
        Typed value = value(node.part(1), locals);
        if (!node.word().equals("assign")) {
            value = binary(node.part(2).word(), old, value);
            if (value.isPrimitive()) value = cast(value, primitive(old.value()).type());
        }
        Typed stored = new Typed(old.type() == null ? value.value() : convert(value, old.type()), old.type());
        place.store().set(stored);
        return node.word().equals("postfix") ? old : stored;
    }

    private static Typed primitive(Object box) {
        return new Typed(box, McpMembers.unboxed(box.getClass()));
    }

    private static boolean isNumber(Object value) {
        return value != null && !(value instanceof Boolean) && McpMembers.unboxed(value.getClass()).isPrimitive();
    }

    private static Object number(Typed operand) {
        if (isNumber(operand.value())) return operand.value();
        throw mismatch(operand, "A number");
    }

    private static boolean truth(Typed operand) {
        if (operand.value() instanceof Boolean flag) return flag;
        throw mismatch(operand, "A boolean");
    }

    private static RuntimeException mismatch(Typed operand, String wanted) {
        if (operand.type() == void.class) return new Refusal(wanted + " is needed here, not void.");
        if (operand.value() == null) return new NullPointerException("null cannot be unboxed");
        return new Refusal(wanted + " is needed here, not " + operand.value().getClass().getTypeName() + ".");
    }

    private boolean holds(Node node, Map<String, Typed> locals) throws Throwable {
        return truth(value(node, locals));
    }

    private static Typed binary(String operator, Typed left, Typed right) {
        if (operator.equals("PLUS") && (isText(left) || isText(right))) {
            return new Typed(String.valueOf(left.value()) + right.value(), String.class);
        }
        if (operator.equals("NOT_EQUAL_TO")) return primitive(!truth(binary("EQUAL_TO", left, right)));
        if (operator.equals("EQUAL_TO") && !left.isPrimitive() && !right.isPrimitive()) {
            return primitive(left.value() == right.value());
        }
        if (left.value() instanceof Boolean flag) {
            if (operator.equals("EQUAL_TO")) return primitive(flag == truth(right));
            Boolean result = McpArithmetic.logical(operator, flag, truth(right));
            if (result != null) return primitive(result);
        }
        return primitive(McpArithmetic.binary(operator, number(left), number(right)));
    }

    private static boolean isText(Typed operand) {
        return operand.type() == String.class || operand.value() instanceof String;
    }

    /** The branch that is not taken has its say in the type: true ? 1 : 2.0 is 1.0. */
    private Typed choose(Node node, Map<String, Typed> locals) throws Throwable {
        boolean first = holds(node.part(0), locals);
        Typed chosen = value(node.part(first ? 1 : 2), locals);
        if (!isNumber(chosen.value())) return chosen;
        Object other = sample(node.part(first ? 2 : 1), locals);
        if (!isNumber(other)) return chosen;
        String type = McpArithmetic.promoted(chosen.value(), other);
        return type.equals("int") ? chosen : primitive(McpArithmetic.cast(chosen.value(), type));
    }

    /** A value of the expression's type, found without calling or assigning; null if that is not enough. */
    private Object sample(Node node, Map<String, Typed> locals) throws Throwable {
        try {
            if (isPure(node)) return value(node, locals).value();
            if (node.word().equals("cast")) return McpMembers.zero(type(node.part(0)));
            if (node.word().equals("call") && isPure(node.part(0))) {
                Owner owner = owner(node.part(0), locals);
                List<Typed> arguments = new ArrayList<>();
                for (Node part : node.parts().subList(2, node.parts().size())) {
                    arguments.add(isPure(part) ? value(part, locals) : primitive(sample(part, locals)));
                }
                Executable called = McpMembers.choose(owner, node.part(1).word(), arguments).member();
                return called instanceof Method method ? McpMembers.zero(method.getReturnType()) : null;
            }
            if (!List.of("PLUS", "MINUS", "MULTIPLY", "DIVIDE", "REMAINDER").contains(node.word())) return null;
            Object left = sample(node.part(0), locals);
            Object right = sample(node.part(1), locals);
            return isNumber(left) && isNumber(right) ? McpArithmetic.binary("PLUS", left, right) : null;
        } catch (RuntimeException notNow) {
            return null;
        }
    }

    private static boolean isPure(Node node) {
        boolean acts = List.of("call", "assign", "update", "postfix", "DIVIDE", "REMAINDER").contains(node.word());
        return (!acts || node.parts().isEmpty()) && node.parts().stream().allMatch(McpInterpreter::isPure);
    }

    private Typed cast(Typed value, Class<?> type) {
        if (type == boolean.class) return primitive(truth(value));
        if (type.isPrimitive()) return primitive(McpArithmetic.cast(number(value), type.getName()));
        return new Typed(convert(value, type), type);
    }

    /** As an assignment does. */
    private Object convert(Typed given, Class<?> type) {
        if (given.value() instanceof Function function) return implement(function, type);
        if (given.type() == void.class) throw mismatch(given, "A value");
        if (!type.isPrimitive()) return type.cast(given.value());
        Object converted = cast(given, type).value();
        boolean widens = McpMembers.converts(primitive(given.value()).type(), type, false);
        boolean fits = given.value() instanceof Integer whole && whole.equals(McpArithmetic.cast(converted, "int"));
        if (!widens && !fits) throw mismatch(given, "A value of type " + type);
        return converted;
    }

    private Typed array(Class<?> type, List<Typed> items) {
        Object array = Array.newInstance(type.getComponentType(), items.size());
        for (int i = 0; i < items.size(); i++) Array.set(array, i, convert(items.get(i), type.getComponentType()));
        return new Typed(array, type);
    }

    private Typed call(Owner owner, String name, List<Typed> arguments) throws Throwable {
        if (name.equals("new") && owner.type().isArray()) {
            int length = (Integer) convert(arguments.get(0), int.class);
            return new Typed(Array.newInstance(owner.type().getComponentType(), length), owner.type());
        }
        if (name.equals("clone") && owner.self() != null && owner.self().getClass().isArray()) {
            int length = Array.getLength(owner.self());
            Object copy = Array.newInstance(owner.self().getClass().getComponentType(), length);
            System.arraycopy(owner.self(), 0, copy, 0, length);
            return new Typed(copy, copy.getClass());
        }
        McpMembers.Choice choice = McpMembers.choose(owner, name, arguments);
        Class<?>[] types = choice.member().getParameterTypes();
        Object[] values = new Object[types.length];
        for (int i = 0; i < types.length; i++) {
            boolean gathers = choice.spreads() && i == types.length - 1;
            values[i] = gathers ? array(types[i], arguments.subList(i, arguments.size())).value()
                                : convert(arguments.get(i), types[i]);
        }
        try {
            if (choice.member() instanceof Method method) {
                return new Typed(method.invoke(owner.self(), values),
                        McpMembers.known(method.getGenericReturnType(), method.getReturnType()));
            }
            return new Typed(((java.lang.reflect.Constructor<?>) choice.member()).newInstance(values), owner.type());
        } catch (InvocationTargetException thrown) {
            throw thrown.getCause();
        }
    }

    private Object implement(Function function, Class<?> type) {
        Method wanted = McpMembers.functionOf(type);
        if (wanted == null || !function.fits(wanted)) {
            throw new Refusal("That lambda or method reference cannot be a " + type.getTypeName() + ".");
        }
        InvocationHandler handler = (proxy, method, given) -> {
            if (method.isDefault()) return InvocationHandler.invokeDefault(proxy, method, given);
            if (method.getDeclaringClass() == Object.class) {
                if (method.getName().equals("equals")) return proxy == given[0];
                return method.getName().equals("hashCode") ? (Object) System.identityHashCode(proxy) : "lambda";
            }
            List<Typed> arguments = new ArrayList<>();
            for (int i = 0; i < method.getParameterCount(); i++) {
                Class<?> known = McpMembers.known(method.getGenericParameterTypes()[i], method.getParameterTypes()[i]);
                arguments.add(new Typed(given[i], known));
            }
            Typed result = apply(function, arguments);
            boolean isDropped = method.getReturnType() == void.class;
            // A call that has no value can only have been meant for the overload that wants none.
            if (isDropped || result.type() == void.class && method.getName().equals("call")) return null;
            return convert(result, method.getReturnType());
        };
        return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler);
    }

    private Typed apply(Function function, List<Typed> arguments) throws Throwable {
        Node node = function.node();
        Owner owner = function.owner();
        if (owner == null) {
            Map<String, Typed> locals = new HashMap<>(function.locals());
            for (int i = 0; i < arguments.size(); i++) locals.put(node.part(1).part(i).word(), arguments.get(i));
            Typed returned = execute(node.part(2), locals);
            return returned == null ? VOID : returned;
        }
        String name = node.part(1).word();
        if (owner.self() != null || name.equals("new") || arguments.isEmpty()
                || McpMembers.find(owner, name, arguments) != null) {
            return call(owner, name, arguments);
        }
        Object receiver = owner.type().cast(arguments.get(0).value());
        if (receiver == null) throw new NullPointerException("the receiver of " + name + " is null");
        return call(new Owner(owner.type(), receiver), name, arguments.subList(1, arguments.size()));
    }
}
