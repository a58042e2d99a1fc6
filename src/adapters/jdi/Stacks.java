// Threads and their stacks.

import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.Location;
import com.sun.jdi.ObjectCollectedException;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadGroupReference;
import com.sun.jdi.ThreadReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

final class Stacks {
    private static final int MAX_DUMPED_FRAMES = 200;
    private static final int MAX_VIRTUAL_THREADS = 1000;

    private final Session session;
    private final Map<Long, Frame> frames = new HashMap<>();
    private long lastFrameId;

    Stacks(Session session) {
        this.session = session;
    }

    void forget() {
        frames.clear();
    }

    /** The frame that {@code frameId} names, or else the top one of the stop. */
    Frame frame(Json arguments) {
        Json id = arguments.get("frameId");
        Frame frame = id.present() ? frames.get(id.number(0)) : new Frame(session, session.control.stop().thread, 0);
        if (frame == null) throw new Failure("That frame belongs to an earlier stop. Get the stack again.");
        return frame;
    }

    ThreadReference thread(Json arguments) {
        long id = arguments.get("threadId").number(0);
        if (session.control.isStopped() && session.control.stop().thread.uniqueID() == id) {
            return session.control.stop().thread;
        }
        for (ThreadReference thread : session.vm.allThreads()) {
            if (thread.uniqueID() == id) return thread;
        }
        for (ThreadReference thread : virtualThreads()) {
            if (thread.uniqueID() == id) return thread;
        }
        throw new Failure("That thread has ended. List the threads again.");
    }

    /** The program's own threads, without the JVM's housekeeping. */
    private List<ThreadReference> ownThreads() {
        List<ThreadReference> threads = new ArrayList<>();
        for (ThreadReference thread : session.vm.allThreads()) {
            try {
                ThreadGroupReference group = thread.threadGroup();
                if (group != null && group.parent() != null && !group.name().equals("InnocuousThreadGroup")
                        && !thread.name().equals("DestroyJavaVM")) {
                    threads.add(thread);
                }
            } catch (ObjectCollectedException ended) {
                // It is no longer a thread of the program.
            }
        }
        threads.addAll(virtualThreads());
        // A finalizer is not listed, yet may stop.
        if (session.control.isStopped() && !threads.contains(session.control.stop().thread)) {
            threads.add(session.control.stop().thread);
        }
        return threads;
    }

    /** The JVM lists them only if its agent was started with an option for that, so they are looked for in the heap. */
    private List<ThreadReference> virtualThreads() {
        List<ThreadReference> threads = new ArrayList<>();
        for (ReferenceType type : session.vm.classesByName("java.lang.VirtualThread")) {
            if (!type.isInitialized() || !session.vm.canGetInstanceInfo()) continue;
            List<ObjectReference> found = type.instances(MAX_VIRTUAL_THREADS);
            if (found.size() == MAX_VIRTUAL_THREADS) {
                session.wire.event("output", "category", "important", "output",
                        "Only " + MAX_VIRTUAL_THREADS + " of the program's virtual threads are listed.");
            }
            for (ObjectReference object : found) {
                if (object instanceof ThreadReference thread && isAlive(thread)) threads.add(thread);
            }
        }
        threads.removeAll(session.vm.allThreads());
        return threads;
    }

    private static boolean isAlive(ThreadReference thread) {
        try {
            int status = thread.status();
            return status > ThreadReference.THREAD_STATUS_ZOMBIE && status != ThreadReference.THREAD_STATUS_NOT_STARTED;
        } catch (ObjectCollectedException ended) {
            return false;
        }
    }

    /** A virtual thread has no name unless it is given one. */
    private static String name(ThreadReference thread) {
        if (!thread.name().isEmpty()) return thread.name();
        return "#" + Heap.local(Heap.field(thread, "tid"));
    }

    Map<String, Object> threads() {
        List<Object> threads = new ArrayList<>();
        for (ThreadReference thread : ownThreads()) {
            threads.add(Json.object("id", thread.uniqueID(), "name", name(thread)));
        }
        return Json.object("threads", threads);
    }

    /** The thread to show for a pause: the one asked for if it is in the user's code, else the first that is. */
    ThreadReference threadToShow(long asked) throws IncompatibleThreadStateException {
        List<ThreadReference> threads = ownThreads();
        threads.sort((one, other) -> Boolean.compare(other.uniqueID() == asked, one.uniqueID() == asked));
        for (ThreadReference thread : threads) {
            for (StackFrame frame : thread.frames()) {
                if (session.sources.isUser(frame.location().declaringType())) return thread;
            }
        }
        return (threads.isEmpty() ? session.vm.allThreads() : threads).get(0);
    }

    Map<String, Object> trace(Json arguments) throws IncompatibleThreadStateException {
        ThreadReference thread = thread(arguments);
        session.invoker.checkReadable(thread);
        boolean isStopped = session.control.isStopped() && session.control.stop().thread.equals(thread);
        int hidden = isStopped ? session.control.stop().hiddenFrames : 0;
        int total = thread.frameCount() - hidden;
        int start = Math.min(arguments.get("startFrame").count(), total);
        int levels = arguments.get("levels").count();
        List<Object> listed = new ArrayList<>();
        int count = levels == 0 ? total - start : Math.min(levels, total - start);
        for (StackFrame frame : thread.frames(hidden + start, count)) {
            frames.put(++lastFrameId, new Frame(session, thread, hidden + start + listed.size()));
            listed.add(describe(lastFrameId, location(frame)));
        }
        return Json.object("stackFrames", listed, "totalFrames", total);
    }

    /** The JVM shows a thread that waits to enter a synchronized block as already being on the block's first line. */
    private static Location location(StackFrame frame) throws IncompatibleThreadStateException {
        Location at = frame.location();
        ThreadReference thread = frame.thread();
        boolean waits = at.equals(thread.frame(0).location()) && !at.method().isObsolete()
                && new Bytecode(at.method()).followsMonitorEntry(at.codeIndex())
                && thread.status() == ThreadReference.THREAD_STATUS_MONITOR;
        return waits ? at.method().locationOfCodeIndex(at.codeIndex() - 1) : at;
    }

    Map<String, Object> describe(long id, Location location) {
        ReferenceType type = location.declaringType();
        boolean isUser = session.sources.isUser(type) && !location.method().isBridge();
        String method = location.method().isObsolete() ? "(replaced method)" : location.method().name();
        return Json.object("id", id, "name", (isUser ? Sources.shortName(type.name()) : type.name()) + "." + method,
                "source", source(type), "line", Math.max(0, location.lineNumber()), "column", 1, "presentationHint",
                isUser ? null : "subtle");
    }

    /** Without a file on this machine, the path is relative to the unknown root of the sources. */
    Map<String, Object> source(ReferenceType type) {
        SourceFile file = session.sources.find(type);
        return Json.object("path", file != null ? file.path().toString() : Sources.key(type));
    }

    Map<String, Object> dump() {
        List<Object> threads = new ArrayList<>();
        session.vm.suspend();
        try {
            for (ThreadReference thread : ownThreads()) {
                try {
                    List<Object> stack = new ArrayList<>();
                    for (StackFrame frame : thread.frames(0, Math.min(thread.frameCount(), MAX_DUMPED_FRAMES))) {
                        stack.add(describe(0, location(frame)));
                    }
                    threads.add(Json.object("name", name(thread), "frames", stack, "waitsOn", waitsOn(thread)));
                } catch (IncompatibleThreadStateException ending) {
                    // Only a thread that is on its way out escapes the suspension.
                }
            }
        } finally {
            session.vm.resume();
        }
        return Json.object("threads", threads);
    }

    private String waitsOn(ThreadReference thread) throws IncompatibleThreadStateException {
        if (thread.status() == ThreadReference.THREAD_STATUS_SLEEPING) return "the end of a sleep";
        if (Heap.field(thread, "parkBlocker") instanceof ObjectReference blocker) {
            boolean owned = Heap.field(blocker, "exclusiveOwnerThread") instanceof ThreadReference;
            return label(blocker)
                    + (owned ? heldBy((ThreadReference) Heap.field(blocker, "exclusiveOwnerThread")) : "");
        }
        if (!session.vm.canGetCurrentContendedMonitor() || !session.vm.canGetMonitorInfo()) return null;
        ObjectReference monitor = thread.currentContendedMonitor();
        if (monitor != null && thread.status() == ThreadReference.THREAD_STATUS_MONITOR) {
            return "monitor of " + label(monitor)
                    + (monitor.owningThread() == null ? "" : heldBy(monitor.owningThread()));
        }
        for (StackFrame frame : thread.frames(0, Math.min(thread.frameCount(), 5))) {
            if (frame.location().method().name().equals("join")
                    && frame.thisObject() instanceof ThreadReference other) {
                return "the end of thread " + name(other);
            }
        }
        return monitor == null ? null : "a notify on " + label(monitor);
    }

    private static String heldBy(ThreadReference owner) {
        return ", held by " + name(owner);
    }

    private static String label(ObjectReference object) {
        return Sources.shortName(object.referenceType().name()) + "@" + object.uniqueID();
    }
}
