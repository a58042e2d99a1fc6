// Reads objects without running any of the program's code.
//
// Outside JDI calls a value is "local": a primitive is our own box for it, text that exists only here is a String,
// and anything in the program's heap, its boxes included, is an ObjectReference.

import com.sun.jdi.BooleanValue;
import com.sun.jdi.ByteValue;
import com.sun.jdi.CharValue;
import com.sun.jdi.ClassType;
import com.sun.jdi.DoubleValue;
import com.sun.jdi.Field;
import com.sun.jdi.FloatValue;
import com.sun.jdi.IntegerValue;
import com.sun.jdi.LongValue;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.PrimitiveValue;
import com.sun.jdi.ShortValue;
import com.sun.jdi.StringReference;
import com.sun.jdi.Value;
import com.sun.jdi.VirtualMachine;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

final class Heap {
    /** Begins the name of a field in which an inner class keeps a local variable that it captured. */
    static final String CAPTURED = "val$";

    private Heap() {}

    /** Null where there is no such field. */
    static Value field(Value owner, String name) {
        if (!(owner instanceof ObjectReference object)) return null;
        Field field = object.referenceType() instanceof ClassType type ? find(type, name) : null;
        return field == null ? null : Reads.field(object, field);
    }

    /** The field as code in {@code type} sees it, whatever a subclass has of that name; null if there is none. */
    static Field find(ClassType type, String name) {
        for (; type != null; type = type.superclass()) {
            for (Field field : type.fields()) {
                if (field.name().equals(name)) return field;
            }
        }
        return null;
    }

    /** The object's class, then its superclasses. JDI's own lookups also fetch every interface. */
    static List<ClassType> lineage(ObjectReference object) {
        List<ClassType> types = new ArrayList<>();
        if (!(object.referenceType() instanceof ClassType first)) return types;
        for (ClassType type = first; type != null; type = type.superclass()) types.add(type);
        return types;
    }

    /** The class of that name, if the object is an instance of it. */
    static ClassType as(ObjectReference object, String name) {
        for (ClassType type : lineage(object)) {
            if (type.name().equals(name)) return type;
        }
        return null;
    }

    static int integer(Value owner, String name) {
        return field(owner, name) instanceof PrimitiveValue number ? number.intValue() : 0;
    }

    static String text(Value owner, String name) {
        return field(owner, name) instanceof StringReference text ? text.value() : "";
    }

    static List<Field> instanceFields(ObjectReference object) {
        List<Field> fields = new ArrayList<>();
        for (ClassType type : lineage(object)) {
            for (Field field : type.fields()) {
                if (!field.isStatic() && !field.name().startsWith("this$")) fields.add(field);
            }
        }
        return fields;
    }

    static Map<String, Value> fields(ObjectReference object) {
        List<Field> fields = instanceFields(object);
        Map<Field, Value> values = Reads.fields(object);
        Map<String, Value> named = new LinkedHashMap<>();
        for (Field field : fields) {
            String hidden =
                    named.containsKey(field.name()) ? Sources.shortName(field.declaringType().name()) + "." : "";
            named.put(hidden + field.name().replace(CAPTURED, ""), values.get(field));
        }
        return named;
    }

    static Object local(Value value) {
        if (value instanceof IntegerValue number) return number.value();
        if (value instanceof LongValue number) return number.value();
        if (value instanceof DoubleValue number) return number.value();
        if (value instanceof FloatValue number) return number.value();
        if (value instanceof ShortValue number) return number.value();
        if (value instanceof ByteValue number) return number.value();
        if (value instanceof CharValue character) return character.value();
        if (value instanceof BooleanValue flag) return flag.value();
        return value;
    }

    static Value remote(Session session, Object value) {
        VirtualMachine vm = session.vm;
        if (value instanceof Integer number) return vm.mirrorOf(number.intValue());
        if (value instanceof Long number) return vm.mirrorOf(number.longValue());
        if (value instanceof Double number) return vm.mirrorOf(number.doubleValue());
        if (value instanceof Float number) return vm.mirrorOf(number.floatValue());
        if (value instanceof Short number) return vm.mirrorOf(number.shortValue());
        if (value instanceof Byte number) return vm.mirrorOf(number.byteValue());
        if (value instanceof Character character) return vm.mirrorOf(character.charValue());
        if (value instanceof Boolean flag) return vm.mirrorOf(flag.booleanValue());
        if (value instanceof String text) return session.invoker.pin(vm.mirrorOf(text));
        return (Value) value;
    }

    /** The primitive in one of the program's boxes; any other value as it is. */
    static Object unboxed(Object value) {
        boolean isBox = value instanceof ObjectReference box && Types.primitiveOf(box.referenceType().name()) != null;
        return isBox ? local(field((Value) value, "value")) : value;
    }
}
