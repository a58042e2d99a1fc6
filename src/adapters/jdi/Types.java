// Java's rules on which types convert to which, by their names.

import com.sun.jdi.ArrayType;
import com.sun.jdi.ClassNotLoadedException;
import com.sun.jdi.ClassType;
import com.sun.jdi.InterfaceType;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.Value;
import com.sun.jdi.VirtualMachine;
import java.util.ArrayList;
import java.util.List;

final class Types {
    static final String OBJECT = "java.lang.Object";
    static final String STRING = "java.lang.String";
    static final String NULL = "null";

    /** The numeric ones widen from left to right, and char widens to int. */
    private static final List<String> PRIMITIVES =
            List.of("byte", "short", "int", "long", "float", "double", "char", "boolean");
    private static final List<String> BOXES = List.of("java.lang.Byte", "java.lang.Short", "java.lang.Integer",
            "java.lang.Long", "java.lang.Float", "java.lang.Double", "java.lang.Character", "java.lang.Boolean");

    private Types() {}

    static boolean isPrimitive(String type) {
        return PRIMITIVES.contains(type);
    }

    /** Null for a type that is no box. */
    static String primitiveOf(String box) {
        return BOXES.contains(box) ? PRIMITIVES.get(BOXES.indexOf(box)) : null;
    }

    static String boxOf(String primitive) {
        return BOXES.get(PRIMITIVES.indexOf(primitive));
    }

    /** The run-time type of a local value. */
    static String nameOf(Object value) {
        if (value == null) return NULL;
        if (value instanceof Value mirror) return mirror.type().name();
        return value instanceof String ? STRING : primitiveOf(value.getClass().getName());
    }

    static boolean isSubtype(ReferenceType type, String wanted) {
        if (type.name().equals(wanted) || wanted.equals(OBJECT)) return true;
        List<ReferenceType> supertypes = new ArrayList<>();
        if (type instanceof ClassType concrete) {
            if (concrete.superclass() != null) supertypes.add(concrete.superclass());
            supertypes.addAll(concrete.interfaces());
        } else if (type instanceof InterfaceType contract) {
            supertypes.addAll(contract.superinterfaces());
        } else if (wanted.endsWith("[]")) {
            try {
                return ((ArrayType) type).componentType() instanceof ReferenceType component
                        && isSubtype(component, componentOf(wanted));
            } catch (ClassNotLoadedException unrelated) {
                return false;
            }
        } else {
            return wanted.equals("java.lang.Cloneable") || wanted.equals("java.io.Serializable");
        }
        for (ReferenceType supertype : supertypes) {
            if (isSubtype(supertype, wanted)) return true;
        }
        return false;
    }

    static String componentOf(String arrayType) {
        return arrayType.substring(0, arrayType.length() - 2);
    }

    /** Whether a value of one type can be passed as the other, by widening and, if allowed, by boxing. */
    static boolean converts(VirtualMachine vm, String from, String to, boolean boxing) {
        if (from.equals(to)) return true;
        if (from.equals(NULL)) return !isPrimitive(to);
        if (isPrimitive(from) && isPrimitive(to)) {
            int target = PRIMITIVES.indexOf(to);
            int source = from.equals("char") ? PRIMITIVES.indexOf("short") : PRIMITIVES.indexOf(from);
            return source < target && target <= PRIMITIVES.indexOf("double");
        }
        if (isPrimitive(from)) return boxing && converts(vm, boxOf(from), to, false);
        if (isPrimitive(to)) return boxing && primitiveOf(from) != null && converts(vm, primitiveOf(from), to, false);
        for (ReferenceType type : vm.classesByName(from)) {
            if (isSubtype(type, to)) return true;
        }
        return to.equals(OBJECT);
    }
}
