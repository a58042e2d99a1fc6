// Decides when the program stops and runs. Stops are reported one at a time; other threads wait for their turn.

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.Method;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VMDisconnectedException;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.event.ClassPrepareEvent;
import com.sun.jdi.event.Event;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.event.ExceptionEvent;
import com.sun.jdi.event.LocatableEvent;
import com.sun.jdi.event.ModificationWatchpointEvent;
import com.sun.jdi.request.EventRequest;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;

final class Control {
    /** How long other threads' stops wait for a step to land. Not for ever: the step may be waiting for them. */
    private static final long STEP_GRACE_MILLIS = 1000;

    private final Session session;
    private final boolean justMyCode;
    private final Timers timers;
    private final Deque<EventSet> unjudged = new ArrayDeque<>();
    private final Deque<Stop> waiting = new ArrayDeque<>();
    private final Set<String> warned = new HashSet<>();
    private boolean configured;
    private Stop stop;
    private Step step;
    private Trace trace;
    private TracedEvaluation evaluation;

    Control(Session session, boolean justMyCode) {
        this.session = session;
        this.justMyCode = justMyCode;
        timers = new Timers(session);
    }

    Stop stop() {
        if (stop == null) throw new Failure("The program is running. Pause it first.");
        return stop;
    }

    boolean isStopped() {
        return stop != null;
    }

    /** Null outside a trace. */
    Scopes tracedScopes() {
        Trace current = evaluation == null ? trace : evaluation.trace();
        return current == null ? null : current.scopes();
    }

    /** Answers {@code evaluate}, and follows one of its calls if that is asked for. */
    Map<String, Object> evaluate(Json arguments) throws Exception {
        if (!arguments.get("mcpFollow").present()) return session.observer.evaluate(arguments);
        evaluation = new TracedEvaluation(session, arguments, justMyCode);
        try {
            return session.variables.evaluate(arguments);
        } finally {
            evaluation.close();
            evaluation = null;
        }
    }

    /** For the events of a call that the debugger has made. */
    void acceptInvoked(EventSet events) {
        session.observer.acceptInvoked(events);
        if (evaluation != null) evaluation.accept(events);
    }

    Map<String, Object> begin() {
        configured = true;
        advance();
        return null;
    }

    void accept(EventSet events) {
        session.observer.notice(events);
        if (!prepares(events) && events.suspendPolicy() != EventRequest.SUSPEND_NONE) unjudged.add(events);
    }

    /** Deals with the events if they announce a class, which must never wait: a call may need that class. */
    boolean prepares(EventSet events) {
        if (!(events.iterator().next() instanceof ClassPrepareEvent event)) return false;
        try {
            session.breakpoints.prepared(event.referenceType());
            session.exceptions.prepared(event.referenceType());
            session.children.prepared(event.referenceType());
            session.sourceLauncher.prepared(event.referenceType());
            session.observer.prepared(event.referenceType());
        } finally {
            events.resume();
        }
        return true;
    }

    /** Does all that can be done now, and returns the milliseconds after which there may be more. */
    long advance() {
        while (configured) {
            if (stop == null && !waiting.isEmpty() && grace() <= 0) {
                Stop next = waiting.poll();
                if (next.isWithdrawn()) next.thread.resume();
                else report(next);
            } else if ((stop == null || stop.threadOnly) && !unjudged.isEmpty()) {
                decide(unjudged.poll());
            } else {
                break;
            }
        }
        return stop == null && !waiting.isEmpty() ? grace() : Long.MAX_VALUE;
    }

    private long grace() {
        return step == null ? 0 : STEP_GRACE_MILLIS - (System.nanoTime() - step.began) / 1_000_000;
    }

    private void decide(EventSet events) {
        if (!(events.iterator().next() instanceof LocatableEvent first)) {
            events.resume();
            return;
        }
        ThreadReference thread = first.thread();
        Stop verdict;
        try {
            verdict = judge(events, thread);
        } catch (VMDisconnectedException ended) {
            throw ended;
        } catch (Exception fault) {
            // Running on in silence would pass for a breakpoint that was never reached.
            verdict = new Stop(thread, "pause");
            verdict.description = "The debugger could not judge an event here: " + Failure.describe(fault);
        }
        if (verdict == null) {
            if (stop == null) session.invoker.unpin();
            events.resume();
        } else if (step != null && step.thread.equals(thread)) {
            report(verdict);
        } else {
            waiting.add(verdict);
        }
    }

    private Stop judge(EventSet events, ThreadReference thread) throws Exception {
        if (trace != null) return judgeInTrace(events, thread);
        boolean stepping = step != null && step.thread.equals(thread);
        // The step hears first, so that it is switched off while conditions call into the program.
        boolean moved = stepping && step.observe(events);
        session.observer.accept(events);
        SourceLauncher launcher = session.sourceLauncher;
        Exceptions exceptions = session.exceptions;
        Stop verdict = null;
        for (Event event : events) {
            if (event instanceof BreakpointEvent hit && session.children.owns(hit)) session.children.starting(hit);
            else if (event instanceof BreakpointEvent hit && launcher.owns(hit)) launcher.compiling(hit);
            else if (event instanceof BreakpointEvent hit) verdict = session.breakpoints.judge(hit, verdict);
            else if (event instanceof ExceptionEvent thrown && verdict == null) verdict = exceptions.judge(thrown);
            else if (event instanceof ModificationWatchpointEvent write) verdict = session.watchpoints.judge(write);
        }
        if (verdict == null && moved && step.hasLanded()) verdict = new Stop(thread, "step");
        if (verdict != null && stepping) {
            verdict.returned = moved ? step.returned : null;
            verdict.threadOnly |= verdict.hit.isEmpty() && step.threadOnly;
        }
        return verdict;
    }

    /** Nothing but the trace stops the program while there is one. */
    private Stop judgeInTrace(EventSet events, ThreadReference thread) {
        session.observer.accept(events);
        for (Event event : events) {
            if (event instanceof BreakpointEvent hit && session.children.owns(hit)) session.children.starting(hit);
        }
        if (!thread.equals(trace.thread)) return null;
        Stop verdict;
        try {
            verdict = trace.judge(events);
            if (!trace.isOver()) return verdict;
        } catch (VMDisconnectedException ended) {
            throw ended;
        } catch (Exception fault) {
            trace.tell("lost", "reason", Failure.describe(fault));
            verdict = new Stop(thread, "step");
        }
        endTrace();
        return verdict;
    }

    /** Holds the program and its timers as that stop would, but does not report it. Holding is slow. */
    <T> T whileHeld(Stop unreported, boolean readsHeap, Callable<T> work) throws Exception {
        if (evaluation != null || !readsHeap && !timers.areHeld()) return work.call();
        session.vm.suspend();
        timers.pause(unreported, true);
        try {
            return work.call();
        } finally {
            timers.resume();
            session.variables.forget();
            session.vm.resume();
        }
    }

    /** A method is about to be called in the program. */
    void beforeCall() {
        if (trace != null) trace.halt();
    }

    private void endTrace() {
        if (trace != null) trace.cancel();
        trace = null;
    }

    /** The stop's thread must be suspended once already. */
    private void report(Stop next) {
        if (step != null) step.cancel();
        step = null;
        stop = next;
        if (!next.threadOnly) {
            session.vm.suspend();
            next.thread.resume();
        }
        String unheld = timers.pause(next, trace != null);
        if (unheld != null) session.wire.event("output", "category", "important", "output", unheld);
        List<Integer> ids = new ArrayList<>();
        for (Breakpoint breakpoint : next.hit) ids.add(breakpoint.id);
        session.wire.event("stopped", "reason", next.reason, "threadId", next.thread.uniqueID(), "allThreadsStopped",
                !next.threadOnly, "hitBreakpointIds", ids.isEmpty() ? null : ids, "description", next.description,
                "warning", warning(next), "mcpTest", next.test, "mcpCause", next.cause, "mcpMembers", next.members);
    }

    private String warning(Stop next) {
        if (next.reason.equals("pause") && next.description != null) return next.description;
        try {
            if (next.thread.frameCount() == 0) return null;
            Method method = next.thread.frame(0).location().method();
            if (method.isNative() || !session.sources.isUser(method.declaringType())) return null;
            if (hasVariables(method)) return null;
            // A method without variables has no table either, so only the whole class can tell.
            for (Method other : method.declaringType().methods()) {
                if (hasVariables(other)) return null;
            }
            String name = method.declaringType().name();
            return warned.add(name) ? Frame.withoutVariables(name) : null;
        } catch (IncompatibleThreadStateException running) {
            return null;
        }
    }

    private static boolean hasVariables(Method method) {
        try {
            method.variables();
            return true;
        } catch (AbsentInformationException absent) {
            return false;
        }
    }

    Map<String, Object> proceed() {
        endTrace();
        return resume();
    }

    private Map<String, Object> resume() {
        if (stop != null) {
            Stop ended = stop;
            stop = null;
            timers.resume();
            session.stacks.forget();
            session.variables.forget();
            session.invoker.unpin();
            if (ended.threadOnly) ended.thread.resume();
            else session.vm.resume();
        }
        return Json.object("allThreadsContinued", true);
    }

    Map<String, Object> step(Json arguments, int depth) throws Exception {
        boolean threadOnly = stop().threadOnly;
        ThreadReference thread = session.stacks.thread(arguments);
        if (arguments.get("mcpTrace").flag(false)) return stepInTrace(thread, arguments);
        endTrace();
        step = new Step(session, thread, depth, justMyCode, threadOnly);
        // If the thread was waiting to report a stop, the user has seen where it is by now.
        for (Stop unreported : List.copyOf(waiting)) {
            if (unreported.thread.equals(thread) && waiting.remove(unreported)) thread.resume();
        }
        return resume();
    }

    private Map<String, Object> stepInTrace(ThreadReference thread, Json arguments) throws Exception {
        if (trace == null) trace = new Trace(session, thread, justMyCode);
        Stop atOnce = trace.step(arguments.get("mcpLevels").count(), arguments.get("mcpContent").count());
        while (!waiting.isEmpty()) waiting.poll().thread.resume();
        if (atOnce != null) {
            thread.suspend();
            waiting.add(atOnce);
        }
        return resume();
    }

    Map<String, Object> pause(Json arguments) throws IncompatibleThreadStateException {
        if (stop != null) return null;
        endTrace();
        session.vm.suspend();
        try {
            ThreadReference thread = session.stacks.threadToShow(arguments.get("threadId").number(0));
            thread.suspend();
            report(new Stop(thread, "pause"));
        } finally {
            session.vm.resume();
        }
        return null;
    }
}
