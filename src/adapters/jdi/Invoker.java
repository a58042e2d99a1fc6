// Calls methods in the program. A call blocks its JDI thread while the events that it causes still need answers,
// so it runs on a thread of its own while the main one goes on reading the inbox.

import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.InvocationException;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.event.LocatableEvent;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;

final class Invoker {
    /** How long a call may take while a request waits behind it, and while none does. */
    private static final long MAX_MILLIS_WHILE_AWAITED = 5_000;
    private static final long MAX_MILLIS = 600_000;

    private final Session session;
    private final BlockingDeque<Object> inbox;
    private final ExecutorService callers = Executors.newCachedThreadPool();
    private final List<ObjectReference> pinned = new ArrayList<>();
    /** Threads that are still in a call that was given up. */
    private final Set<ThreadReference> busy = new HashSet<>();
    private boolean isAwaiting;
    private long maxMillis = MAX_MILLIS;

    Invoker(Session session, BlockingDeque<Object> inbox) {
        this.session = session;
        this.inbox = inbox;
    }

    /** Keeps an object that only we refer to from being collected until the program runs on. */
    <T extends Value> T pin(T value) {
        if (value instanceof ObjectReference object) {
            object.disableCollection();
            pinned.add(object);
        }
        return value;
    }

    void unpin() {
        for (ObjectReference object : pinned) object.enableCollection();
        pinned.clear();
    }

    void checkReadable(ThreadReference thread) {
        if (busy.contains(thread) && !thread.isSuspended()) throw stuck(thread);
    }

    private static Failure stuck(ThreadReference thread) {
        return new Failure("A method that an expression called has not returned, and thread " + thread.name()
                + " is still in it. It may need a lock that a paused thread holds. Continue, or restart the program.");
    }

    /** For calls that the user has not asked for. */
    <T> T briefly(Callable<T> work) throws Exception {
        maxMillis = MAX_MILLIS_WHILE_AWAITED;
        try {
            return work.call();
        } finally {
            maxMillis = MAX_MILLIS;
        }
    }

    Value invoke(ThreadReference thread, Callable<Value> call) throws Exception {
        if (busy.contains(thread)) throw stuck(thread);
        if (isAwaiting) throw new Failure("The JVM cannot call a method inside another that the debugger has called.");
        session.control.beforeCall();
        // A call undoes one suspension, and a thread that waits for its turn to stop has two.
        int extra = thread.suspendCount() - 1;
        for (int i = 0; i < extra; i++) thread.resume();
        FutureTask<Value> task = new FutureTask<>(call);
        Stop during = session.control.isStopped() ? session.control.stop() : null;
        Runnable finished = () -> {
            // Only for a call that was given up: its return suspends the thread, which may be meant to run by now.
            busy.remove(thread);
            if (!session.control.isStopped() || session.control.stop() != during) thread.resume();
        };
        callers.execute(() -> {
            task.run();
            inbox.add(finished);
        });
        if (!await(finished, thread)) {
            busy.add(thread);
            throw stuck(thread);
        }
        for (int i = 0; i < extra; i++) thread.suspend();
        try {
            return pin(task.get());
        } catch (ExecutionException failed) {
            if (failed.getCause() instanceof InvocationException thrown) {
                String message = Heap.text(thrown.exception(), "detailMessage");
                String type = thrown.exception().referenceType().name();
                if (type.equals(McpInterpreter.Refusal.class.getName())) throw new Failure(message);
                throw new Failure(type + (message.isEmpty() ? "" : ": " + message));
            }
            if (failed.getCause() instanceof IncompatibleThreadStateException) {
                throw new Failure("The JVM calls methods only on a thread that a breakpoint, step or exception has "
                        + "stopped, and " + thread.name() + " was merely paused. Read fields instead, or step first.");
            }
            throw failed.getCause() instanceof Exception cause ? cause : failed;
        }
    }

    private boolean await(Runnable finished, ThreadReference thread) throws InterruptedException {
        Deque<Object> later = new ArrayDeque<>();
        long began = System.nanoTime();
        long limit = maxMillis;
        isAwaiting = true;
        try {
            while (true) {
                Object message = inbox.poll(limit - (System.nanoTime() - began) / 1_000_000, TimeUnit.MILLISECONDS);
                if (message == null || message == finished) return message != null;
                if (message instanceof Json) limit = MAX_MILLIS_WHILE_AWAITED;
                if (!(message instanceof EventSet events)) {
                    later.push(message);
                } else if (events.iterator().next() instanceof LocatableEvent event && event.thread().equals(thread)) {
                    try {
                        session.control.acceptInvoked(events);
                    } finally {
                        events.resume();
                    }
                } else if (!session.control.prepares(events)) {
                    later.push(message);
                }
            }
        } finally {
            isAwaiting = false;
            for (Object message : later) inbox.addFirst(message);
        }
    }
}
