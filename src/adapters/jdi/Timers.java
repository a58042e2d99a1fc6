// Keeps the time that the program spends paused from running out a test's timeout, or says that it cannot.
//
// JUnit 5's @Timeout schedules an interrupt on an executor. While every thread is suspended, each task in that
// executor's queue is moved on by the same time, which keeps their order, and the executor's thread reads the time again
// when it wakes. This leans on the names of private fields. If one is missing, the user is warned instead.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ClassNotLoadedException;
import com.sun.jdi.ClassType;
import com.sun.jdi.Field;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.InvalidTypeException;
import com.sun.jdi.LongValue;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import java.util.List;

final class Timers {
    /** What runs a method under @Timeout, before JUnit 5.9 and since. */
    private static final List<String> SCHEDULED = List.of("org.junit.jupiter.engine.extension.TimeoutInvocation",
            "org.junit.jupiter.engine.extension.SameThreadTimeoutInvocation");
    /** These read the clock, or wait with a deadline that is in no field. */
    private static final List<String> UNHELD = List.of("org.junit.jupiter.api.AssertTimeout",
            "org.junit.jupiter.api.AssertTimeoutPreemptively", "org.junit.internal.runners.statements.FailOnTimeout",
            "org.testng.internal.InvokeMethodRunnable", "org.testng.internal.invokers.InvokeMethodRunnable");

    private final Session session;
    /** One queue serves all the tests of a run. */
    private ObjectReference queue;
    private long pausedAt;
    private boolean isHolding;
    private boolean hasWarned;

    Timers(Session session) {
        this.session = session;
    }

    /** The program has stopped. Returns a warning, once, if a timer runs on. */
    String pause(Stop stop, boolean isInTrace) {
        pausedAt = System.nanoTime();
        isHolding = !stop.threadOnly;
        // A trace stays in the call in which it began, and has too many stops to read every stack at each.
        if (isInTrace) return null;
        StackFrame scheduled = find(SCHEDULED);
        queue = scheduled == null ? null : queueOf(scheduled.thisObject());
        if (hasWarned || (scheduled == null || queue != null && isHolding) && find(UNHELD) == null) return null;
        hasWarned = true;
        return "This test runs under a timeout that cannot be held, so the time spent paused may fail it.";
    }

    /** Whether there are any that a pause holds. */
    boolean areHeld() {
        return queue != null;
    }

    /** The program is about to run on. */
    void resume() {
        if (!isHolding || queue == null || !(Heap.field(queue, "queue") instanceof ArrayReference tasks)) return;
        long paused = System.nanoTime() - pausedAt;
        for (Value slot : tasks.getValues()) {
            if (!(slot instanceof ObjectReference task)) continue;
            Field time = Heap.find((ClassType) task.referenceType(), "time");
            try {
                if (time != null && task.getValue(time) instanceof LongValue due) {
                    task.setValue(time, session.vm.mirrorOf(due.value() + paused));
                }
            } catch (InvalidTypeException | ClassNotLoadedException impossible) {
                throw new IllegalStateException(impossible);
            }
        }
    }

    private static ObjectReference queueOf(ObjectReference invocation) {
        Value queue = Heap.field(Heap.field(Heap.field(invocation, "executor"), "e"), "workQueue");
        return Heap.field(queue, "queue") instanceof ArrayReference ? (ObjectReference) queue : null;
    }

    /** A frame of one of these classes, on any suspended thread. */
    private StackFrame find(List<String> classes) {
        if (classes.stream().allMatch(name -> session.vm.classesByName(name).isEmpty())) return null;
        for (ThreadReference thread : session.vm.allThreads()) {
            try {
                for (StackFrame frame : thread.frames()) {
                    if (classes.contains(frame.location().declaringType().name())) return frame;
                }
            } catch (IncompatibleThreadStateException running) {
                // Only one thread has stopped, or this one has ended.
            }
        }
        return null;
    }
}
