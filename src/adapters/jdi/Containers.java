// Knows how the JDK's collections keep their items. Reading their fields works on any suspended thread, takes no lock
// and runs none of the program's code, which calling their iterators would.
//
// The fields are private to the JDK. Where one has been renamed, the collection is shown as a plain object.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ClassType;
import com.sun.jdi.Field;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.PrimitiveValue;
import com.sun.jdi.Value;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;

final class Containers {
    private static final String UTIL = "java.util.";
    private static final int CHUNK = 256;

    /** Shows a visitor each node in order, until it answers false. */
    private interface Walk {
        void over(Predicate<Value> visitor);
    }

    private Containers() {}

    /** Null for anything that is not a container with a known layout. */
    static Container open(Value value) {
        if (value instanceof ArrayReference array) return slice(array, 0, array.length());
        if (!(value instanceof ObjectReference object)) return null;
        for (ClassType type : Heap.lineage(object)) {
            if (!type.name().startsWith(UTIL)) continue;
            try {
                Container container = open(type.name().substring(UTIL.length()), name -> {
                    Field field = Heap.find(type, name);
                    if (field == null) throw new Failure(type.name() + " has no field " + name + ".");
                    return Reads.field(object, field);
                });
                if (container != null) return container;
            } catch (Failure otherLayout) {
                // In a JDK that keeps the items differently, the plain fields are at least true.
                return null;
            }
        }
        return null;
    }

    private static Container open(String type, Function<String, Value> fields) {
        Function<String, Integer> number = name -> ((PrimitiveValue) fields.apply(name)).intValue();
        return switch (type) {
            case "ArrayList" -> slice(fields.apply("elementData"), 0, number.apply("size"));
            case "Vector" -> slice(fields.apply("elementData"), 0, number.apply("elementCount"));
            case "PriorityQueue", "concurrent.PriorityBlockingQueue" ->
                slice(fields.apply("queue"), 0, number.apply("size"));
            case "ArrayList$SubList" ->
                slice(Heap.field(fields.apply("root"), "elementData"), number.apply("offset"), number.apply("size"));
            case "Arrays$ArrayList" -> open(fields.apply("a"));
            case "concurrent.CopyOnWriteArrayList" -> open(fields.apply("array"));
            case "ImmutableCollections$ListN" -> open(fields.apply("elements"));
            case "Collections$UnmodifiableCollection", "Collections$SynchronizedCollection" -> open(fields.apply("c"));
            case "Collections$UnmodifiableMap", "Collections$SynchronizedMap" -> open(fields.apply("m"));
            case "Properties" -> open(fields.apply("map"));
            case "HashSet" -> column(fields.apply("map"), Container.Item::key);
            case "TreeSet", "TreeMap$KeySet" -> column(fields.apply("m"), Container.Item::key);
            case "HashMap$KeySet", "LinkedHashMap$LinkedKeySet" -> column(fields.apply("this$0"), Container.Item::key);
            case "HashMap$Values", "TreeMap$Values", "LinkedHashMap$LinkedValues" ->
                column(fields.apply("this$0"), Container.Item::value);
            case "HashMap$EntrySet", "TreeMap$EntrySet", "LinkedHashMap$LinkedEntrySet" -> open(fields.apply("this$0"));
            case "concurrent.ConcurrentHashMap$KeySetView" -> column(fields.apply("map"), Container.Item::key);
            case "concurrent.ConcurrentHashMap$ValuesView" -> column(fields.apply("map"), Container.Item::value);
            case "concurrent.CopyOnWriteArraySet" -> open(fields.apply("al"));
            case "Collections$EmptyList", "Collections$EmptySet" -> few();
            case "Collections$EmptyMap" -> listed(List.of(), true);
            case "Collections$SingletonMap" ->
                listed(List.of(new Container.Item(fields.apply("k"), fields.apply("v"))), true);
            case "RegularEnumSet" -> enumSet(fields.apply("universe"), (PrimitiveValue) fields.apply("elements"));
            case "EnumMap" -> enumMap(fields.apply("keyUniverse"), fields.apply("vals"));
            case "concurrent.ArrayBlockingQueue" ->
                ring((ArrayReference) fields.apply("items"), number.apply("takeIndex"), number.apply("count"));
            case "concurrent.LinkedBlockingQueue", "concurrent.ConcurrentLinkedQueue" -> queued(fields.apply("head"));
            case "concurrent.LinkedBlockingDeque" -> queued(fields.apply("first"));
            case "Collections$SingletonList", "Collections$SingletonSet" -> few(fields.apply("element"));
            case "ImmutableCollections$List12", "ImmutableCollections$Set12" -> {
                Value second = fields.apply("e1");
                boolean single = second == null || second.equals(sentinel(second));
                yield single ? few(fields.apply("e0")) : few(fields.apply("e0"), second);
            }
            case "ImmutableCollections$Map1" ->
                listed(List.of(new Container.Item(fields.apply("k0"), fields.apply("v0"))), true);
            case "ImmutableCollections$MapN" -> pairs((ArrayReference) fields.apply("table"), number.apply("size"));
            case "ImmutableCollections$SetN" ->
                walked(number.apply("size"), false, slots(fields.apply("elements")),
                        item -> new Container.Item(null, item));
            case "ArrayDeque" -> {
                if (!(fields.apply("elements") instanceof ArrayReference array)) yield null;
                int head = number.apply("head");
                yield ring(array, head, Math.floorMod(number.apply("tail") - head, array.length()));
            }
            case "LinkedList" ->
                walked(number.apply("size"), false, chain(fields.apply("first"), "next"),
                        node -> new Container.Item(null, Heap.field(node, "item")));
            case "LinkedHashMap" -> entries(number.apply("size"), chain(fields.apply("head"), "after"), "value");
            case "HashMap" -> entries(number.apply("size"), buckets(fields.apply("table")), "value");
            case "Hashtable" -> entries(number.apply("count"), buckets(fields.apply("table")), "value");
            case "TreeMap" -> entries(number.apply("size"), inOrder(fields.apply("root")), "value");
            case "concurrent.ConcurrentHashMap" -> {
                int[] size = {number.apply("baseCount")};
                slots(fields.apply("counterCells")).over(cell -> {
                    size[0] += Heap.integer(cell, "value");
                    return true;
                });
                boolean resizing = fields.apply("nextTable") != null;
                yield resizing ? null : entries(size[0], buckets(fields.apply("table")), "val");
            }
            default -> null;
        };
    }

    /** What the small immutable collections hold in place of a missing item. */
    private static Value sentinel(Value any) {
        ClassType type = (ClassType) any.virtualMachine().classesByName(UTIL + "ImmutableCollections").get(0);
        return type.fieldByName("EMPTY") == null ? null : type.getValue(type.fieldByName("EMPTY"));
    }

    private static List<Container.Item> items(List<Value> values) {
        List<Container.Item> items = new ArrayList<>();
        for (Value value : values) items.add(new Container.Item(null, value));
        return items;
    }

    private static Container slice(Value backing, int offset, int size) {
        // A constructor may not have made the array yet.
        if (!(backing instanceof ArrayReference array) || offset + size > array.length()) return null;
        return new Container(size, false, (start, count) -> items(Reads.slice(array, offset + start, count)));
    }

    private static Container few(Value... values) {
        return listed(items(Arrays.asList(values)), false);
    }

    private static Container listed(List<Container.Item> items, boolean isMap) {
        return new Container(items.size(), isMap, (start, count) -> items.subList(start, start + count));
    }

    private static Container enumSet(Value universe, PrimitiveValue bits) {
        if (!(universe instanceof ArrayReference constants)) return null;
        List<Value> members = new ArrayList<>();
        for (int i = 0; i < constants.length(); i++) {
            if ((bits.longValue() >>> i & 1) != 0) members.add(constants.getValue(i));
        }
        return listed(items(members), false);
    }

    private static Container enumMap(Value universe, Value slots) {
        if (!(universe instanceof ArrayReference keys) || !(slots instanceof ArrayReference values)) return null;
        List<Container.Item> entries = new ArrayList<>();
        for (int i = 0; i < values.length(); i++) {
            if (!(values.getValue(i) instanceof ObjectReference value)) continue;
            // An object of the map's own stands for null.
            boolean isNull = value.referenceType().name().startsWith(UTIL + "EnumMap$");
            entries.add(new Container.Item(keys.getValue(i), isNull ? null : value));
        }
        return listed(entries, true);
    }

    /** A concurrent queue's nodes may be empty, so it is read whole. Null if it is too long for that. */
    private static Container queued(Value head) {
        List<Value> found = new ArrayList<>();
        Value node = head;
        for (int i = 0; node != null && i < CHUNK; i++, node = Heap.field(node, "next")) {
            if (Heap.field(node, "item") instanceof ObjectReference item) found.add(item);
        }
        return node == null ? listed(items(found), false) : null;
    }

    private static Container ring(ArrayReference array, int head, int size) {
        if (array == null) return null;
        return new Container(size, false, (start, count) -> {
            List<Value> values = new ArrayList<>();
            for (int i = start; i < start + count; i++) values.add(array.getValue((head + i) % array.length()));
            return items(values);
        });
    }

    private static Container pairs(ArrayReference table, int size) {
        if (table == null) return null;
        return new Container(size, true, (start, count) -> {
            List<Container.Item> items = new ArrayList<>();
            for (int at = 0, seen = 0; at < table.length() && items.size() < count; at += 2) {
                List<Value> pair = table.getValues(at, 2);
                if (pair.get(0) != null && seen++ >= start) items.add(new Container.Item(pair.get(0), pair.get(1)));
            }
            return items;
        });
    }

    private static Container column(Value backing, Function<Container.Item, Value> pick) {
        Container map = open(backing);
        if (map == null) return null;
        return new Container(map.size(), false, (start, count) -> {
            List<Value> values = new ArrayList<>();
            for (Container.Item entry : map.page(start, count)) values.add(pick.apply(entry));
            return items(values);
        });
    }

    private static Container entries(int size, Walk walk, String value) {
        return walked(size, true, walk, node -> new Container.Item(Heap.field(node, "key"), Heap.field(node, value)));
    }

    private static Container walked(int size, boolean isMap, Walk walk, Function<Value, Container.Item> read) {
        return new Container(size, isMap, (start, count) -> {
            List<Container.Item> items = new ArrayList<>();
            int[] seen = {0};
            walk.over(node -> {
                if (seen[0]++ >= start) items.add(read.apply(node));
                return items.size() < count;
            });
            return items;
        });
    }

    private static Walk chain(Value first, String link) {
        return visitor -> {
            Value node = first;
            while (node != null && visitor.test(node)) node = Heap.field(node, link);
        };
    }

    /** The slots of an array that are not null. */
    private static Walk slots(Value table) {
        return visitor -> {
            if (!(table instanceof ArrayReference array)) return;
            for (int at = 0; at < array.length(); at += CHUNK) {
                for (Value slot : array.getValues(at, Math.min(CHUNK, array.length() - at))) {
                    if (slot != null && !visitor.test(slot)) return;
                }
            }
        };
    }

    private static Walk buckets(Value table) {
        return visitor -> slots(table).over(bucket -> {
            // ConcurrentHashMap heads a crowded bucket with a node that has no entry of its own.
            Value first = Heap.field(bucket, "first");
            for (Value node = first != null ? first : bucket; node != null; node = Heap.field(node, "next")) {
                if (!node.type().name().endsWith("$ReservationNode") && !visitor.test(node)) return false;
            }
            return true;
        });
    }

    private static Walk inOrder(Value root) {
        return visitor -> {
            Deque<Value> above = new ArrayDeque<>();
            for (Value node = root; node != null || !above.isEmpty(); node = Heap.field(node, "right")) {
                for (; node != null; node = Heap.field(node, "left")) above.push(node);
                node = above.pop();
                if (!visitor.test(node)) return;
            }
        };
    }
}
