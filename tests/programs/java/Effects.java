import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.AtomicReferenceArray;

/** Notices when a debugger does more than look. */
public class Effects {
    static int calls;

    enum Size { SMALL, LARGE }

    static class Query {
        int id = 1;

        @Override
        public String toString() {
            return "query " + ++calls;
        }
    }

    static class Lazy extends AbstractList<Integer> {
        @Override
        public Integer get(int index) {
            return ++calls;
        }

        @Override
        public int size() {
            return ++calls;
        }
    }

    static class Refused extends RuntimeException {
        int code = 7;

        Refused() {
            super("refused");
        }

        @Override
        public String getMessage() {
            return "refused with " + ++calls;
        }
    }

    static void look() {
        Query query = new Query();
        Object wrapped = Collections.unmodifiableList(new Lazy());
        Object entry = Map.entry("key", query);
        Object slots = new AtomicReferenceArray<>(new Object[] {query});
        Object linked = new LinkedBlockingQueue<>(List.of(query));
        Object ring = new ArrayBlockingQueue<>(2, false, List.of(1, 2));
        Object sizes = EnumSet.of(Size.LARGE);
        Object bySize = new EnumMap<>(Map.of(Size.SMALL, query));
        Object values = new LinkedHashMap<>(Map.of("key", query)).values();
        Object none = Collections.emptyMap();
        try {
            throw new Refused();
        } catch (Refused error) {
            query.id++;
        }
        System.out.println("calls: " + calls); // @looked
    }

    public static void main(String[] args) {
        if (args[0].equals("refuse")) throw new Refused();
        look();
    }
}
