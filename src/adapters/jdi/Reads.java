// Saves round trips to the JVM while a traced line's values are read: a preview and a content ask for the same fields.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ClassType;
import com.sun.jdi.Field;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;

final class Reads {
    /** Each JVM is served by a thread of its own. */
    private static final ThreadLocal<Reads> CURRENT = new ThreadLocal<>();

    private Map<ObjectReference, Map<Field, Value>> objects = new HashMap<>();
    /** Those of the line before. Only its boxes are used, since they cannot have changed. */
    private Map<ObjectReference, Map<Field, Value>> earlier = Map.of();
    private final Map<List<Object>, List<Value>> slices = new HashMap<>();

    /** Every thread of the program must stay suspended meanwhile. */
    <T> T during(Callable<T> work) throws Exception {
        earlier = objects;
        objects = new HashMap<>();
        slices.clear();
        CURRENT.set(this);
        try {
            return work.call();
        } finally {
            CURRENT.remove();
        }
    }

    static Value field(ObjectReference object, Field field) {
        return CURRENT.get() == null || field.isStatic() ? object.getValue(field) : fields(object).get(field);
    }

    /** All its instance fields. */
    static Map<Field, Value> fields(ObjectReference object) {
        Reads reads = CURRENT.get();
        if (reads == null) return fetch(object);
        boolean isKnown = Preview.isAtom(object) && reads.earlier.containsKey(object);
        return reads.objects.computeIfAbsent(object, isKnown ? reads.earlier::get : Reads::fetch);
    }

    static List<Value> slice(ArrayReference array, int start, int count) {
        Reads reads = CURRENT.get();
        if (reads == null) return array.getValues(start, count);
        return reads.slices.computeIfAbsent(List.of(array, start, count), key -> array.getValues(start, count));
    }

    private static Map<Field, Value> fetch(ObjectReference object) {
        List<Field> fields = new ArrayList<>();
        for (ClassType type : Heap.lineage(object)) fields.addAll(type.fields());
        fields.removeIf(Field::isStatic);
        return fields.isEmpty() ? Map.of() : object.getValues(fields);
    }
}
