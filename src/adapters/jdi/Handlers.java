// Finds the frame that will keep an exception. The JVM names only the first handler, which may be a finally block, a
// try-with-resources or the end of a synchronized block: all of these throw it again.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ByteValue;
import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.Value;
import com.sun.jdi.event.ExceptionEvent;
import java.io.IOException;
import java.io.InputStream;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

final class Handlers {
    static final int NONE = Integer.MAX_VALUE;

    private static final int MAX_NESTED = 100;

    private final Session session;
    /** Null for a class whose file cannot be had. */
    private final Map<ReferenceType, ClassFile> files = new HashMap<>();
    private final Map<Location, Integer> rethrows = new HashMap<>();
    /** Null for a method whose code is not that of its class file. */
    private final Map<Method, List<ClassFile.Catch>> tables = new HashMap<>();

    Handlers(Session session) {
        this.session = session;
    }

    /** What is known of a class is void once it has been swapped. */
    void forget() {
        files.clear();
        rethrows.clear();
        tables.clear();
    }

    boolean throwsAgain(Location handler) {
        return rethrowOf(handler) >= 0;
    }

    /** Whether that is the throw by which the handler passes its exception on. */
    boolean isRethrow(Location handler, Location thrown) {
        return thrown.method().equals(handler.method()) && thrown.codeIndex() == rethrowOf(handler);
    }

    private int rethrowOf(Location handler) {
        return rethrows.computeIfAbsent(handler, at -> new Bytecode(at.method()).rethrowOf((int) at.codeIndex()));
    }

    /**
     * The depth of that frame in {@code stack}, or {@link #NONE}. The search ends at a frame that {@code catchesAll}.
     * Where a class file cannot be had, it gives the first handler's frame, so the exception is judged again later.
     */
    int keeperOf(ExceptionEvent event, List<Location> stack, Predicate<ReferenceType> catchesAll) throws Exception {
        Location handler = event.catchLocation();
        if (handler == null) return NONE;
        int first = 0;
        while (first < stack.size() && !stack.get(first).method().equals(handler.method())) first++;
        ReferenceType thrown = event.exception().referenceType();
        // Reading a class file needs room on the stack and in the heap.
        if (!throwsAgain(handler) || Types.isSubtype(thrown, "java.lang.VirtualMachineError")) return first;
        for (int depth = first; depth < stack.size(); depth++) {
            Method method = stack.get(depth).method();
            if (catchesAll.test(method.declaringType())) return depth;
            if (method.isNative() || method.declaringType().name().contains("/")) continue;
            if (!tables.containsKey(method)) {
                ClassFile file = fileOf(method.declaringType(), new Frame(session, event.thread(), 0));
                tables.put(method, file == null || method.isObsolete() ? null : file.catches(method));
            }
            List<ClassFile.Catch> table = tables.get(method);
            if (table == null) return first;
            if (keeps(method, table, (int) stack.get(depth).codeIndex(), thrown)) return depth;
        }
        return NONE;
    }

    private boolean keeps(Method method, List<ClassFile.Catch> table, int index, ReferenceType thrown) {
        for (int nested = 0; nested < MAX_NESTED && index >= 0; nested++) {
            int at = index;
            ClassFile.Catch entry = table.stream().filter(it -> it.takes(at, thrown)).findFirst().orElse(null);
            if (entry == null) return false;
            index = rethrowOf(method.locationOfCodeIndex(entry.handler()));
        }
        return true;
    }

    private ClassFile fileOf(ReferenceType type, Frame frame) throws Exception {
        if (files.containsKey(type)) return files.get(type);
        files.put(type, null);
        String name = type.name().replace('.', '/') + ".class";
        try {
            byte[] bytes = Sources.isJdk(type.name()) ? ours(name) : null;
            if (bytes == null) bytes = session.invoker.briefly(() -> theirs(type, name, frame));
            if (bytes != null) files.put(type, new ClassFile(bytes));
        } catch (Failure | IOException unreadable) {
            // The stop comes where the exception is thrown again.
        }
        return files.get(type);
    }

    /** The JDK throws while it loads classes, which is no time to ask it for one. */
    private static byte[] ours(String name) throws IOException {
        try (InputStream file = ClassLoader.getSystemResourceAsStream(name)) {
            return file == null ? null : file.readAllBytes();
        }
    }

    private static byte[] theirs(ReferenceType type, String name, Frame frame) throws Exception {
        ObjectReference holder = type.classObject();
        Object opened = new Calls(frame).call(
                holder.referenceType(), holder, "getResourceAsStream", List.of(Calls.Argument.of("/" + name)), false);
        if (!(opened instanceof ObjectReference stream)) return null;
        List<Value> values = ((ArrayReference) frame.call(stream, "readAllBytes")).getValues();
        frame.call(stream, "close");
        byte[] bytes = new byte[values.size()];
        for (int i = 0; i < bytes.length; i++) bytes[i] = ((ByteValue) values.get(i)).value();
        return bytes;
    }
}
