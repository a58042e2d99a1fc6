// Picks among overloads as the compiler does, converts the arguments and makes the call.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ArrayType;
import com.sun.jdi.ClassNotLoadedException;
import com.sun.jdi.ClassType;
import com.sun.jdi.InterfaceType;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.VirtualMachine;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

final class Calls {
    static final String CONSTRUCTOR = "<init>";

    /** A local value, with its declared type where that is known. */
    record Argument(Object value, String type) {
        static Argument of(Object value) {
            return new Argument(value, Types.nameOf(value));
        }
    }

    /** The phases of overload resolution (Java Language Specification, 15.12.2). */
    private enum Phase { STRICT, BOXING, VARARGS }

    private final Frame frame;
    private final VirtualMachine vm;

    Calls(Frame frame) {
        this.frame = frame;
        vm = frame.session().vm;
    }

    /** {@code receiver} is null for a static method or a constructor; {@code exact} is for a call on super. */
    Object call(ReferenceType type, ObjectReference receiver, String name, List<Argument> arguments, boolean exact)
            throws Exception {
        if (type instanceof ArrayType) type = vm.classesByName(Types.OBJECT).get(0);
        List<Method> methods = methods(type, name, receiver != null);
        if (methods.isEmpty()) {
            throw new Failure(type.name() + " has no " + (receiver == null ? "static " : "") + "method " + name + ".");
        }
        // Erasure makes some declared types wider than the compiler knew them to be; the values then decide.
        List<Argument> actual = arguments.stream().map(argument -> Argument.of(argument.value())).toList();
        for (List<Argument> typed : List.of(arguments, actual)) {
            for (Phase phase : Phase.values()) {
                Method method = mostSpecific(methods, typed, phase);
                if (method != null) return invoke(method, receiver, pass(method, typed, phase), exact);
            }
        }
        throw new Failure("No overload of " + name + " takes " + actual.stream().map(Argument::type).toList()
                + ". There are: " + methods.stream().map(Method::argumentTypeNames).toList());
    }

    private static List<Method> methods(ReferenceType type, String name, boolean hasReceiver) {
        List<Method> methods = new ArrayList<>();
        Set<List<String>> seen = new HashSet<>();
        boolean constructs = name.equals(CONSTRUCTOR);
        for (Method method : constructs ? type.methods() : type.allMethods()) {
            if (!method.name().equals(name) || method.isBridge()) continue;
            // The JDK's private overloads must not win over the public one that the source would call.
            if (!method.isPublic() && !method.isProtected() && Sources.isJdk(method.declaringType().name())) continue;
            if ((constructs || hasReceiver || method.isStatic()) && seen.add(method.argumentTypeNames())) {
                methods.add(method);
            }
        }
        return methods;
    }

    private static String parameter(Method method, int index, Phase phase) {
        List<String> types = method.argumentTypeNames();
        boolean spread = phase == Phase.VARARGS && index >= types.size() - 1;
        return spread ? Types.componentOf(types.get(types.size() - 1)) : types.get(index);
    }

    private Method mostSpecific(List<Method> methods, List<Argument> arguments, Phase phase) {
        List<Method> applicable = new ArrayList<>();
        for (Method method : methods) {
            int arity = method.argumentTypeNames().size();
            boolean fits = phase == Phase.VARARGS ? method.isVarArgs() && arguments.size() >= arity - 1
                                                  : arguments.size() == arity;
            for (int i = 0; fits && i < arguments.size(); i++) {
                fits = Types.converts(vm, arguments.get(i).type(), parameter(method, i, phase), phase != Phase.STRICT);
            }
            if (fits) applicable.add(method);
        }
        for (Method method : applicable) {
            boolean best = true;
            for (Method other : applicable) {
                for (int i = 0; best && i < arguments.size(); i++) {
                    best = Types.converts(vm, parameter(method, i, phase), parameter(other, i, phase), false);
                }
            }
            if (best) return method;
        }
        if (applicable.isEmpty()) return null;
        throw new Failure("The call is ambiguous between " + applicable + ". Cast the arguments.");
    }

    private List<Value> pass(Method method, List<Argument> arguments, Phase phase) throws Exception {
        List<String> types = method.argumentTypeNames();
        int fixed = phase == Phase.VARARGS ? types.size() - 1 : types.size();
        List<Value> values = new ArrayList<>();
        for (int i = 0; i < fixed; i++) values.add(convert(arguments.get(i).value(), types.get(i)));
        if (phase == Phase.VARARGS) {
            List<Object> rest = new ArrayList<>();
            for (Argument argument : arguments.subList(fixed, arguments.size())) rest.add(argument.value());
            values.add(array(types.get(fixed), rest.size(), rest));
        }
        return values;
    }

    /** A new array that begins with {@code items}. */
    ArrayReference array(String type, int length, List<Object> items) throws Exception {
        if (length < 0) throw new Failure("java.lang.NegativeArraySizeException: " + length);
        if (!(new Names(frame).load(type) instanceof ArrayType loaded)) {
            throw new Failure("Cannot load the class " + type + ".");
        }
        ArrayReference array = frame.session().invoker.pin(loaded.newInstance(length));
        for (int i = 0; i < items.size(); i++) store(new Place.OfElement(array, i), items.get(i));
        return array;
    }

    /** Assigns as Java does: by widening and boxing, or by narrowing an int that fits. */
    void store(Place place, Object value) throws Exception {
        String type = place.typeName();
        String primitive = Types.isPrimitive(type) ? type : Types.primitiveOf(type);
        if (value instanceof Integer whole && primitive != null && List.of("byte", "short", "char").contains(primitive)
                && Operators.index(Operators.cast(value, primitive)) == whole) {
            value = Operators.cast(value, primitive);
        }
        if (Types.isPrimitive(Types.nameOf(value)) && !Types.isPrimitive(type)) value = box(value);
        if (!Types.converts(vm, Types.nameOf(value), type, true)) {
            throw new Failure("Cannot assign " + Types.nameOf(value) + " to " + type + ".");
        }
        Value converted = convert(value, type);
        try {
            place.set(converted);
        } catch (ClassNotLoadedException unseen) {
            new Names(frame).forName(unseen.className(), frame.type().classLoader());
            place.set(converted);
        }
    }

    private Value convert(Object value, String type) throws Exception {
        if (Types.isPrimitive(type)) value = Operators.cast(value, type);
        else if (Types.isPrimitive(Types.nameOf(value))) value = box(value);
        return Heap.remote(frame.session(), value);
    }

    Object box(Object primitive) throws Exception {
        ReferenceType box = new Names(frame).load(Types.boxOf(Types.nameOf(primitive)));
        if (box == null) throw new Failure("Cannot box a value on a thread that was merely paused. Step first.");
        return call(box, null, "valueOf", List.of(Argument.of(primitive)), false);
    }

    private Object invoke(Method method, ObjectReference receiver, List<Value> values, boolean exact) throws Exception {
        ThreadReference thread = frame.thread();
        int options = ObjectReference.INVOKE_SINGLE_THREADED;
        ReferenceType owner = method.declaringType();
        for (Set<String> loaded = new HashSet<>();;) {
            try {
                return Heap.local(frame.session().invoker.invoke(thread, () -> {
                    if (method.isConstructor()) return ((ClassType) owner).newInstance(thread, method, values, options);
                    if (!method.isStatic()) {
                        return receiver.invokeMethod(
                                thread, method, values, options | (exact ? ObjectReference.INVOKE_NONVIRTUAL : 0));
                    }
                    return owner instanceof InterfaceType contract
                            ? contract.invokeMethod(thread, method, values, options)
                            : ((ClassType) owner).invokeMethod(thread, method, values, options);
                }));
            } catch (ClassNotLoadedException unseen) {
                // JDI wants each parameter's type known to the method's own class loader.
                if (!loaded.add(unseen.className())) throw unseen;
                new Names(frame).forName(unseen.className(), owner.classLoader());
            }
        }
    }
}
