// The items of an array, collection or map, read a page at a time.

import com.sun.jdi.Value;
import java.util.List;
import java.util.function.BiFunction;

/** {@code reader} takes a start and a count, which are within the size. */
record Container(int size, boolean isMap, BiFunction<Integer, Integer, List<Item>> reader) {
    /** {@code key} means nothing outside a map. */
    record Item(Value key, Value value) {}

    List<Item> page(int start, int count) {
        int length = Math.min(count, size - start);
        return length <= 0 ? List.of() : reader.apply(start, length);
    }
}
