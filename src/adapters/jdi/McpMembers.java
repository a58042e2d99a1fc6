// Finds fields and picks among overloads by reflection, for McpInterpreter. It too runs inside the program.

import java.lang.invoke.MethodType;
import java.lang.reflect.Executable;
import java.lang.reflect.Field;
import java.lang.reflect.GenericArrayType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

final class McpMembers {
    /** {@code spreads} if its last parameter takes all the remaining arguments. */
    record Choice(Executable member, boolean spreads) {}

    /** Each widens to those after it, and char widens as short does. */
    private static final List<Class<?>> NUMBERS =
            List.of(byte.class, short.class, int.class, long.class, float.class, double.class);
    private static final Map<List<Object>, List<Executable>> OVERLOADS = new ConcurrentHashMap<>();

    private McpMembers() {}

    /** The primitive of a box; any other class as it is. */
    static Class<?> unboxed(Class<?> type) {
        return MethodType.methodType(type).unwrap().returnType();
    }

    /** Null for a type that is no number. */
    static Object zero(Class<?> type) {
        return NUMBERS.contains(unboxed(type)) ? McpArithmetic.cast(0, unboxed(type).getName()) : null;
    }

    /** Null where the compiler knew more than is left after erasure. */
    static Class<?> known(Type generic, Class<?> erased) {
        return generic instanceof TypeVariable || generic instanceof GenericArrayType ? null : erased;
    }

    /** A primitive type, or one of the value's own; null if there is none of that name. */
    static Class<?> typeNamed(String name, Object value) {
        List<Class<?>> types = new ArrayList<>(NUMBERS);
        types.addAll(List.of(char.class, boolean.class, String.class));
        if (value != null) types.addAll(supertypes(value.getClass()));
        return types.stream().filter(type -> type.getTypeName().equals(name)).findFirst().orElse(null);
    }

    /** The class and its superclasses, then their interfaces. */
    private static List<Class<?>> supertypes(Class<?> type) {
        List<Class<?>> types = new ArrayList<>();
        for (Class<?> next = type; next != null; next = next.getSuperclass()) types.add(next);
        for (int i = 0; i < types.size(); i++) {
            for (Class<?> contract : types.get(i).getInterfaces()) {
                if (!types.contains(contract)) types.add(contract);
            }
        }
        if (type.isInterface()) types.add(Object.class);
        return types;
    }

    static boolean isFinal(Field field) {
        return Modifier.isFinal(field.getModifiers());
    }

    private static boolean isStatic(Executable member) {
        return !(member instanceof Method) || Modifier.isStatic(member.getModifiers());
    }

    static Field field(McpInterpreter.Owner owner, String name) {
        List<Class<?>> types = supertypes(owner.type());
        if (owner.self() != null) types.addAll(supertypes(owner.self().getClass()));
        for (Class<?> type : types) {
            for (Field field : type.getDeclaredFields()) {
                if (!field.getName().equals(name)) continue;
                if (owner.self() == null && !Modifier.isStatic(field.getModifiers())) continue;
                if (field.trySetAccessible()) return field;
                throw new McpInterpreter.Refusal("A lambda runs in the program, where " + type.getModule()
                        + " does not open the field " + name + " of " + type.getName() + ".");
            }
        }
        throw new McpInterpreter.Refusal(types.get(0).getName() + " has no field " + name + ".");
    }

    /** The one method that a lambda implements; null unless the type is a functional interface. */
    static Method functionOf(Class<?> type) {
        if (!type.isInterface()) return null;
        Method found = null;
        for (Method method : type.getMethods()) {
            boolean isObjects = Arrays.stream(Object.class.getMethods()).anyMatch(it -> isAlike(it, method));
            if (!Modifier.isAbstract(method.getModifiers()) || isObjects) continue;
            if (found != null && !found.getName().equals(method.getName())) return null;
            found = method;
        }
        return found;
    }

    private static boolean isAlike(Method one, Method other) {
        return one.getName().equals(other.getName())
                && Arrays.equals(one.getParameterTypes(), other.getParameterTypes());
    }

    /** Whether a reference to this method can take that many arguments. */
    static boolean canRefer(McpInterpreter.Owner owner, String name, int arity) {
        if (name.equals("new") && owner.type().isArray()) return arity == 1;
        for (Executable member : overloads(owner, name)) {
            int passed = owner.self() == null && !isStatic(member) ? arity - 1 : arity;
            int count = member.getParameterCount();
            if (passed >= 0 && (passed == count || member.isVarArgs() && passed >= count - 1)) return true;
        }
        return false;
    }

    /** A method of a class that its module hides is called through a supertype that has it too. */
    private static List<Executable> overloads(McpInterpreter.Owner owner, String name) {
        Class<?> type = owner.self() == null ? owner.type() : owner.self().getClass();
        return OVERLOADS.computeIfAbsent(List.of(type, name), key -> {
            List<Executable> all = new ArrayList<>();
            if (name.equals("new")) all.addAll(List.of(type.getDeclaredConstructors()));
            for (Class<?> declaring : supertypes(type)) {
                for (Method method : declaring.getDeclaredMethods()) {
                    boolean isInherited = declaring == type || !declaring.isInterface() || !isStatic(method);
                    if (method.getName().equals(name) && isInherited) all.add(method);
                }
            }
            all.sort(Comparator.comparing(Executable::isSynthetic));
            Map<List<Class<?>>, Executable> reachable = new LinkedHashMap<>();
            for (Executable member : all) {
                if (member.trySetAccessible()) reachable.putIfAbsent(List.of(member.getParameterTypes()), member);
            }
            return List.copyOf(reachable.values());
        });
    }

    static Choice choose(McpInterpreter.Owner owner, String name, List<McpInterpreter.Typed> arguments) {
        Choice choice = find(owner, name, arguments);
        if (choice != null) return choice;
        List<String> given = new ArrayList<>();
        for (McpInterpreter.Typed argument : arguments) {
            Class<?> type = typeOf(argument, false);
            given.add(type == McpInterpreter.Function.class ? "lambda" : type == null ? "null" : type.getTypeName());
        }
        String type = (owner.self() == null ? owner.type() : owner.self().getClass()).getName();
        throw new McpInterpreter.Refusal(type + " has no " + (name.equals("new") ? "constructor" : "method " + name)
                + " that takes " + given + " and that the program may call.");
    }

    /** By the phases of the Java Language Specification, 15.12.2: first with declared types, then with the values'. */
    static Choice find(McpInterpreter.Owner owner, String name, List<McpInterpreter.Typed> arguments) {
        for (boolean declared : new boolean[] {true, false}) {
            for (int phase = 0; phase < 3; phase++) {
                List<Choice> applicable = new ArrayList<>();
                for (Executable member : overloads(owner, name)) {
                    Choice choice = new Choice(member, phase == 2);
                    boolean hasReceiver = owner.self() != null || isStatic(member);
                    if (hasReceiver && applies(choice, arguments, declared, phase > 0)) applicable.add(choice);
                }
                if (!applicable.isEmpty()) return mostSpecific(applicable, arguments);
            }
        }
        return null;
    }

    /** Null for the null type. */
    private static Class<?> typeOf(McpInterpreter.Typed argument, boolean declared) {
        if (argument.isPrimitive() || declared && argument.type() != null) return argument.type();
        if (argument.value() != null) return argument.value().getClass();
        return declared ? Object.class : null;
    }

    private static Class<?> parameter(Choice choice, int index) {
        Class<?>[] types = choice.member().getParameterTypes();
        boolean isSpread = choice.spreads() && index >= types.length - 1;
        return isSpread ? types[types.length - 1].getComponentType() : types[index];
    }

    private static boolean applies(Choice choice, List<McpInterpreter.Typed> given, boolean declared, boolean boxing) {
        int count = choice.member().getParameterCount();
        boolean fits = choice.spreads() ? choice.member().isVarArgs() && given.size() >= count - 1
                                        : given.size() == count;
        for (int i = 0; fits && i < given.size(); i++) {
            if (given.get(i).value() instanceof McpInterpreter.Function function) {
                Method wanted = functionOf(parameter(choice, i));
                fits = wanted != null && function.fits(wanted);
            } else {
                fits = converts(typeOf(given.get(i), declared), parameter(choice, i), boxing);
            }
        }
        return fits;
    }

    private static Choice mostSpecific(List<Choice> applicable, List<McpInterpreter.Typed> arguments) {
        for (Choice choice : applicable) {
            boolean isBest = true;
            for (Choice other : applicable) {
                for (int i = 0; isBest && i < arguments.size(); i++) {
                    Class<?> mine = parameter(choice, i);
                    Class<?> theirs = parameter(other, i);
                    boolean keepsValue = arguments.get(i).value() instanceof McpInterpreter.Function
                            && functionOf(mine).getReturnType() != void.class
                            && functionOf(theirs).getReturnType() == void.class;
                    isBest = keepsValue || converts(mine, theirs, false);
                }
            }
            if (isBest) return choice;
        }
        List<Executable> members = applicable.stream().map(Choice::member).toList();
        throw new McpInterpreter.Refusal("The call is ambiguous between " + members + ". Cast the arguments.");
    }

    static boolean converts(Class<?> from, Class<?> to, boolean boxing) {
        if (from == null) return !to.isPrimitive();
        if (to.isAssignableFrom(from)) return true;
        if (from.isPrimitive() && to.isPrimitive()) {
            int source = NUMBERS.indexOf(from == char.class ? short.class : from);
            return source >= 0 && source < NUMBERS.indexOf(to);
        }
        if (!boxing || from == void.class) return false;
        if (from.isPrimitive()) return to.isAssignableFrom(MethodType.methodType(from).wrap().returnType());
        return to.isPrimitive() && converts(unboxed(from), to, false);
    }
}
