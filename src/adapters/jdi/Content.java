// A value in full, as "Contents" in docs/protocol.md describes. An instance reads one value, within a budget of nodes.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ClassObjectReference;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

final class Content {
    private static final int MAX_DEPTH = 48;
    private static final int MAX_TEXT = 200;
    /** Each object costs a round trip to the JVM, which a primitive in an array does not. */
    private static final int MAX_OBJECTS = 2000;
    private static final int MAX_BUILDER = 1 << 16;
    /** Where and how an exception was made, which is no part of its value. */
    private static final Set<String> STACK_FIELDS = Set.of("backtrace", "stackTrace", "depth");

    private final Frame frame;
    private final Set<ObjectReference> enclosing = new HashSet<>();
    private int nodesLeft;
    private int objectsLeft = MAX_OBJECTS;

    Content(Frame frame, int budget) {
        this.frame = frame;
        nodesLeft = budget;
    }

    /** Null for what is not read. */
    Object of(Object value) {
        if (nodesLeft-- <= 0 || value instanceof ObjectReference && objectsLeft-- <= 0) return null;
        if (!(value instanceof ObjectReference object) || isLeaf(object)) return leaf(new Preview(frame).whole(value));
        if (enclosing.contains(object)) return "(cycle)";
        if (enclosing.size() >= MAX_DEPTH) return null;
        enclosing.add(object);
        try {
            return object(object);
        } finally {
            enclosing.remove(object);
        }
    }

    private static boolean isLeaf(ObjectReference object) {
        return Preview.isAtom(object) || object instanceof ClassObjectReference || object instanceof ThreadReference
                || Heap.as(object, "java.lang.Enum") != null || Preview.isLambda(object.referenceType().name());
    }

    private Object object(ObjectReference object) {
        String type = object.referenceType().name();
        Container container = Containers.open(object);
        if (container != null) return container(object, container);
        if (Preview.isBuilder(type)) {
            return Heap.integer(object, "count") > MAX_BUILDER ? null : leaf(new Preview(frame).whole(object));
        }
        try {
            // Its text leaves out the milliseconds.
            if (type.equals("java.util.Date")) return "Date(" + frame.call(object, "getTime") + ")";
            // Their fields hold caches, which a preview itself fills.
            if (Preview.isPlainValue(object)) return leaf(Operators.text(frame, object));
        } catch (Exception cannotCall) {
            return null;
        }
        Map<String, Value> fields = Heap.fields(object);
        if (Heap.as(object, "java.lang.Throwable") != null) fields.keySet().removeAll(STACK_FIELDS);
        if (fields.size() > nodesLeft) return null;
        List<Object> parts = new ArrayList<>();
        fields.forEach((name, field) -> parts.add(pair("." + name, of(Heap.local(field)))));
        return Json.object("type", Preview.simpleName(type), "fields", parts);
    }

    private Object container(ObjectReference object, Container container) {
        boolean holdsPrimitives = object instanceof ArrayReference
                && Types.isPrimitive(Types.componentOf(object.referenceType().name()));
        int parts = container.size() * (container.isMap() ? 2 : 1);
        if (parts > nodesLeft || parts > objectsLeft && !holdsPrimitives) return null;
        List<Container.Item> items = container.page(0, container.size());
        if (container.isMap()) return keyed("Map", items);
        if (!(object instanceof ArrayReference) && Types.isSubtype(object.referenceType(), "java.util.Set")) {
            List<Container.Item> members = new ArrayList<>();
            Value present = object.virtualMachine().mirrorOf(true);
            for (Container.Item item : items) members.add(new Container.Item(item.value(), present));
            return keyed("Set", members);
        }
        List<Object> nodes = new ArrayList<>();
        for (Container.Item item : items) nodes.add(of(Heap.local(item.value())));
        return Json.object("type", object instanceof ArrayReference ? "array" : "List", "items", nodes);
    }

    private Object keyed(String type, List<Container.Item> entries) {
        List<Object> fields = new ArrayList<>();
        for (Container.Item entry : entries) {
            String name = name(Heap.local(entry.key()));
            if (name == null) return null;
            fields.add(pair("[" + name + "]", of(Heap.local(entry.value()))));
        }
        fields.sort(Comparator.comparing(Object::toString));
        return Json.object("type", type, "fields", fields);
    }

    /** Text that tells the key from any other; null if it cannot be read whole. */
    private String name(Object key) {
        Object node = of(key);
        if (node instanceof String text) return text;
        if (!isWhole(node)) return null;
        String preview = new Preview(frame).brief(key);
        return preview.contains("…") ? preview + digest(node.toString()) : preview;
    }

    private static boolean isWhole(Object node) {
        if (node instanceof Map<?, ?> container) return container.values().stream().allMatch(Content::isWhole);
        return node instanceof List<?> parts ? parts.stream().allMatch(Content::isWhole) : node != null;
    }

    private static List<Object> pair(String name, Object node) {
        return Arrays.asList(name, node);
    }

    private static String leaf(String text) {
        if (text.length() <= MAX_TEXT) return text;
        int end = Character.isHighSurrogate(text.charAt(MAX_TEXT - 1)) ? MAX_TEXT - 1 : MAX_TEXT;
        return text.substring(0, end) + (text.startsWith("\"") ? "\"" : "") + digest(text);
    }

    /** FNV-1a, of 64 bits. */
    private static String digest(String text) {
        long hash = 0xcbf29ce484222325L;
        for (int i = 0; i < text.length(); i++) hash = (hash ^ text.charAt(i)) * 0x100000001b3L;
        return "…#" + Long.toHexString(hash);
    }
}
