// Follows one call, and on request the calls that it makes, as "Tracing a call" in docs/protocol.md describes.
//
// JDI's steps bring the thread from line to line. Breakpoints, called marks here, add the places that a step passes:
// each return instruction, and the end of each variable's scope. Wherever the thread arrives, its depth and method say
// which followed calls are still on the stack.

import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.PrimitiveValue;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VoidValue;
import com.sun.jdi.event.Event;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.event.ExceptionEvent;
import com.sun.jdi.event.MethodExitEvent;
import com.sun.jdi.request.BreakpointRequest;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.ExceptionRequest;
import com.sun.jdi.request.MethodExitRequest;
import com.sun.jdi.request.StepRequest;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

final class Trace {
    /** Lines are told without stopping, but the server can hold only so many. */
    private static final int EVENTS_BETWEEN_STOPS = 4000;
    /** Large values that are slow to read are left to the server, which lowers the budget for them. */
    private static final long SLOW_NANOS = 2_000_000;
    private static final int STOPS_WHEN_SLOW = 10;

    private static final class Call {
        final Method method;
        /** The number of frames on the stack while this call's is the top one. */
        final int depth;
        final List<Integer> returns;
        final List<BreakpointRequest> marks = new ArrayList<>();
        final Scopes scopes;
        /** Its frame, as it is in a stack. */
        final Map<String, Object> place;
        /** Where the call last stopped. */
        int line;

        /** The call is that of the thread's top frame. */
        Call(Frame frame) throws Exception {
            method = frame.live().location().method();
            line = frame.live().location().lineNumber();
            depth = frame.thread().frameCount();
            returns = new Bytecode(method).returns();
            scopes = new Scopes(frame);
            place = frame.session().stacks.describe(0, frame.live().location());
        }
    }

    final ThreadReference thread;

    private final Session session;
    private final boolean justMyCode;
    /** Innermost first. */
    private final Deque<Call> calls = new ArrayDeque<>();
    /** Class patterns that a step into passes through. */
    private final Set<String> libraries = new HashSet<>();
    private final ExceptionRequest exceptions;
    private final Reads reads = new Reads();
    /** The step, or the wait for a method's exit, that is under way. */
    private EventRequest motion;
    /** Whether the motion is a step over a line that has just ended. The JVM then begins the next one by itself. */
    private boolean isRepeatable;
    /** Since the thread last arrived. Without an exception, it cannot leave the call unseen. */
    private boolean hasSeenThrow;
    /** Thrown, and not yet seen to arrive at a handler. */
    private ObjectReference thrown;
    /** The method that is forecast to catch it, if any is. */
    private Method handler;
    private int calleeLevels;
    private int budget;
    /** Since the last stop. */
    private int eventsTold;
    private long eventsInAll;
    private int stopsToMake;

    Trace(Session session, ThreadReference thread, boolean justMyCode) throws Exception {
        this.session = session;
        this.thread = thread;
        this.justMyCode = justMyCode;
        for (String prefix : Sources.JDK) libraries.add(prefix + "*");
        follow();
        exceptions = session.requests.createExceptionRequest(null, true, true);
        exceptions.addThreadFilter(thread);
        session.enable(exceptions);
    }

    boolean isOver() {
        return calls.isEmpty();
    }

    Scopes scopes() {
        return calls.element().scopes;
    }

    /** Prepares the next step of the innermost call. Returns its stop if that needs no move of the thread. */
    Stop step(int levels, int contentBudget) throws Exception {
        calleeLevels = levels;
        budget = contentBudget;
        eventsTold = 0;
        if (thrown == null || calls.size() == 1 || !isSureToLeave()) return goOn();
        Map<String, Object> exception = describeThrown();
        tell("thrown", "exception", exception);
        tell("raised", "exception", exception);
        unfollow();
        return showIfLeaving();
    }

    void cancel() {
        halt();
        while (!calls.isEmpty()) unfollow();
        session.requests.deleteEventRequest(exceptions);
        setThrown(null);
    }

    /** Takes in events of the traced thread. Returns the stop that ends the step, or null if it goes on. */
    Stop judge(EventSet events) throws Exception {
        session.variables.setContentBudget(budget);
        boolean arrived = false;
        isRepeatable = false;
        for (Event event : events) {
            if (event instanceof ExceptionEvent exception && event.request() == exceptions) return thrown(exception);
            if (event instanceof MethodExitEvent exit && event.request() == motion) return returned(exit);
            isRepeatable |= event.request() == motion && motion instanceof StepRequest step
                    && step.depth() == StepRequest.STEP_OVER;
            arrived |= event.request() == motion || calls.element().marks.contains(event.request());
        }
        return arrived ? arrive() : null;
    }

    private Stop thrown(ExceptionEvent event) throws IncompatibleThreadStateException {
        hasSeenThrow = true;
        // The JVM names the handler's method but not its frame, and overlooks native code on the way. So this is only
        // a forecast, which saves following the exceptions that callees keep to themselves.
        Method method = event.catchLocation() == null ? null : event.catchLocation().method();
        int depth = calls.element().depth;
        if (method != null && !methods(thread.frameCount() - depth, depth).contains(method)) return null;
        halt();
        handler = method;
        setThrown(event.exception());
        return showIfLeaving();
    }

    /** Stops once more in the innermost call if the exception is forecast to leave it. */
    private Stop showIfLeaving() throws IncompatibleThreadStateException {
        int callees = thread.frameCount() - calls.element().depth;
        if (methods(0, callees + 1).contains(handler)) return goOn();
        scopes().ended.clear();
        Stop last = new Stop(thread, "step");
        last.hiddenFrames = callees;
        return last;
    }

    /** Native code and the start of a class may turn one exception into another, which the forecast does not know. */
    private boolean isSureToLeave() throws IncompatibleThreadStateException {
        for (Method method : methods(0, thread.frameCount() - calls.getLast().depth)) {
            if (method.isNative() || method.isStaticInitializer()) return false;
        }
        return true;
    }

    private List<Method> methods(int firstFrame, int count) throws IncompatibleThreadStateException {
        List<Method> methods = new ArrayList<>();
        for (StackFrame frame : thread.frames(firstFrame, count)) methods.add(frame.location().method());
        return methods;
    }

    private Map<String, Object> describeThrown() throws Exception {
        String message = Exceptions.message(new Frame(session, thread, 0), thrown);
        return Json.object("type", thrown.referenceType().name(), "message", message);
    }

    private Stop returned(MethodExitEvent exit) throws IncompatibleThreadStateException {
        halt();
        Frame frame = new Frame(session, thread, 0);
        Object value = Heap.local(session.invoker.pin(exit.returnValue()));
        tell("returned", "value", value instanceof VoidValue ? null : session.variables.describeResult(frame, value));
        unfollow();
        if (isOver()) return new Stop(thread, "step");
        // The frame is still on the stack, and its caller may be a library that calls it again.
        return move(StepRequest.STEP_MIN, StepRequest.STEP_INTO, Set.of());
    }

    private Stop arrive() throws Exception {
        Location here = thread.frame(0).location();
        if (!isRepeatable || hasSeenThrow || !here.method().equals(calls.element().method)) halt();
        hasSeenThrow = false;
        int depth = depth();
        if (thrown != null) unwind(here, depth);
        if (isOver()) return new Stop(thread, "step");
        Call call = calls.element();
        if (hasLeft(call, here, depth)) throw new Failure("It has left the stack without a return or an exception.");
        if (depth > call.depth) {
            if (!followsCallees() || !isWorthFollowing(here.method())) return goOn();
            follow();
            tell("entered", null, null);
            return show();
        }
        Frame frame = new Frame(session, thread, 0);
        boolean endsScope = call.scopes.visit(frame);
        if (here.lineNumber() == call.line && !endsScope && !isReturn(call, here)) return goOn();
        call.scopes.stopAt(frame);
        call.line = here.lineNumber();
        return show();
    }

    /** Asking takes a good part of a line's time. */
    private int depth() throws IncompatibleThreadStateException {
        return isRepeatable ? calls.element().depth : thread.frameCount();
    }

    private boolean followsCallees() {
        return calls.size() <= calleeLevels;
    }

    /** Tells of the line and goes on, unless a stop is due. Only a stop can warn of a class without variables. */
    private Stop show() throws Exception {
        Frame frame = new Frame(session, thread, 0);
        Stop stop = new Stop(thread, "step");
        if (stopsToMake > 0 || eventsTold >= EVENTS_BETWEEN_STOPS || frame.variables() == null) {
            stopsToMake = Math.max(0, stopsToMake - 1);
            halt();
            return stop;
        }
        return session.control.whileHeld(stop, reachesHeap(frame), () -> {
            tellLine(frame);
            return goOn();
        });
    }

    /** Whether another thread could change what the line shows. */
    private boolean reachesHeap(Frame frame) throws IncompatibleThreadStateException {
        return !calls.element().method.isStatic()
                || !scopes().ended.values().stream().allMatch(PrimitiveValue.class::isInstance)
                || !frame.variables().stream().allMatch(variable -> Types.isPrimitive(variable.typeName()));
    }

    /** The frame is the innermost call's. */
    void tellLine(Frame frame) throws Exception {
        long began = System.nanoTime();
        List<Map<String, Object>> locals = reads.during(() -> session.variables.tracedLocals(frame));
        boolean isLarge = locals.stream().anyMatch(local -> local.get("value").toString().contains("…"));
        if (isLarge && System.nanoTime() - began > SLOW_NANOS) stopsToMake = STOPS_WHEN_SLOW;
        Call call = calls.element();
        call.place.put("line", Math.max(0, call.line));
        count();
        session.wire.event("mcpTrace", "kind", "line", "frame", call.place, "locals", locals);
    }

    private void count() {
        eventsTold++;
        eventsInAll++;
    }

    /** Whether the server can hold no more events, if none of the stops has reached it. */
    boolean isFull() {
        return eventsInAll >= EVENTS_BETWEEN_STOPS;
    }

    /** The thread has run one instruction since the throw, so it is at the handler. */
    private void unwind(Location here, int depth) throws Exception {
        if (depth <= calls.element().depth) {
            Map<String, Object> exception = describeThrown();
            while (!isOver() && depth <= calls.element().depth) {
                tell("thrown", "exception", exception);
                if (!hasLeft(calls.element(), here, depth)) break;
                tell("raised", "exception", exception);
                unfollow();
            }
        }
        setThrown(null);
    }

    /** After an uncaught exception the JVM calls its own handler, which may be at the depth that the call had. */
    private static boolean hasLeft(Call call, Location here, int depth) {
        return depth < call.depth || depth == call.depth && !here.method().equals(call.method);
    }

    private static boolean isReturn(Call call, Location here) {
        return call.returns.contains((int) here.codeIndex());
    }

    private boolean isWorthFollowing(Method method) {
        if (method.isSynthetic() && !method.name().startsWith("lambda$") || method.location().lineNumber() < 0) {
            return false;
        }
        ReferenceType type = method.declaringType();
        return justMyCode ? session.sources.isUser(type) : !Sources.isJdk(type.name());
    }

    /** Sets the thread on its way from where it is. Returns null, for {@link #judge}. */
    private Stop goOn() throws IncompatibleThreadStateException {
        if (thrown != null) return move(StepRequest.STEP_MIN, StepRequest.STEP_INTO, Set.of());
        Call call = calls.element();
        Location here = thread.frame(0).location();
        boolean inCallee = depth() > call.depth;
        // A recursive call would hit every mark.
        for (BreakpointRequest mark : call.marks) {
            if (mark.isEnabled() == inCallee) mark.setEnabled(!inCallee);
        }
        if (isRepeatable && !isReturn(call, here)) return null;
        halt();
        if (!inCallee && isReturn(call, here)) {
            MethodExitRequest exit = session.requests.createMethodExitRequest();
            exit.addThreadFilter(thread);
            motion = session.enable(exit);
            return null;
        }
        if (!followsCallees()) {
            return inCallee ? move(StepRequest.STEP_MIN, StepRequest.STEP_OUT, Set.of())
                            : move(StepRequest.STEP_LINE, StepRequest.STEP_OVER, Set.of());
        }
        if (justMyCode && !session.sources.isUser(here.declaringType())) libraries.add(here.declaringType().name());
        return move(StepRequest.STEP_LINE, StepRequest.STEP_INTO, libraries);
    }

    private Stop move(int size, int depth, Set<String> excluded) {
        StepRequest step = session.requests.createStepRequest(thread, size, depth);
        for (String pattern : excluded) step.addClassExclusionFilter(pattern);
        motion = session.enable(step);
        return null;
    }

    /** A preview may call into the program, which must not be taken for the step. */
    void halt() {
        if (motion != null) session.requests.deleteEventRequest(motion);
        motion = null;
        isRepeatable = false;
    }

    private void follow() throws Exception {
        if (!isOver()) {
            for (BreakpointRequest mark : calls.element().marks) mark.disable();
        }
        Call call = new Call(new Frame(session, thread, 0));
        Set<Integer> indexes = new HashSet<>(call.returns);
        indexes.addAll(call.scopes.marks());
        for (int index : indexes) {
            BreakpointRequest mark = session.requests.createBreakpointRequest(call.method.locationOfCodeIndex(index));
            mark.addThreadFilter(thread);
            call.marks.add(session.enable(mark));
        }
        calls.push(call);
    }

    private void unfollow() {
        Call call = calls.pop();
        session.requests.deleteEventRequests(call.marks);
        call.scopes.release();
    }

    private void setThrown(ObjectReference exception) {
        if (exception != null) exception.disableCollection();
        if (thrown != null) thrown.enableCollection();
        thrown = exception;
    }

    void tell(String kind, String field, Object value) {
        count();
        session.wire.event("mcpTrace", "kind", kind, field, value);
    }
}
