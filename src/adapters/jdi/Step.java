// One step as the user means it, made of as many JDI steps as it takes to reach the user's code again.
//
// Listening to every method exit would make a step over a long call crawl. So the value that the frame returns is
// caught by breakpoints on its return instructions, which switch on the exit event for just that instruction.

import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.event.Event;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.event.MethodExitEvent;
import com.sun.jdi.request.BreakpointRequest;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.MethodExitRequest;
import com.sun.jdi.request.StepRequest;
import java.util.ArrayList;
import java.util.List;

final class Step {
    final ThreadReference thread;
    final boolean threadOnly;
    final long began = System.nanoTime();
    MethodExitEvent returned;

    private final Session session;
    private final int kind;
    private final Location origin;
    private final int originDepth;
    private final boolean skipsLibraries;
    private final List<String> skipped = new ArrayList<>();
    private final List<EventRequest> returns = new ArrayList<>();
    private StepRequest request;
    private MethodExitRequest exit;
    /** On the way back to the origin: from a library, or from a recursive call that hit the breakpoints on returns. */
    private boolean climbing;

    Step(Session session, ThreadReference thread, int kind, boolean justMyCode, boolean threadOnly)
            throws IncompatibleThreadStateException {
        this.session = session;
        this.thread = thread;
        this.kind = kind;
        this.threadOnly = threadOnly;
        int depth = thread.frameCount();
        if (depth == 0) throw new Failure("Thread " + thread.name() + " runs no Java code. Step another one.");
        int user = justMyCode ? innermostUserFrame() : -1;
        skipsLibraries = user >= 0;
        if (skipsLibraries) skipped.addAll(Sources.JDK);
        // A pause may land deep in a library, and the step is meant for the frame that the user was shown. The JVM
        // cannot step over a line of a native method at all.
        int above = skipsLibraries ? user : depth > 1 && thread.frame(0).location().method().isNative() ? 1 : 0;
        originDepth = depth - above;
        origin = thread.frame(above).location();
        climbing = above > 0;
        if (!climbing) watchReturns(origin);
        go(climbing ? StepRequest.STEP_OUT : kind);
    }

    /** Takes note of the step's own events, and says whether the thread has arrived somewhere. */
    boolean observe(EventSet events) throws IncompatibleThreadStateException {
        boolean moved = false;
        boolean atReturn = false;
        for (Event event : events) {
            moved |= event.request() == request;
            atReturn |= returns.contains(event.request());
            if (event instanceof MethodExitEvent left && event.request() == exit) {
                exit.disable();
                if (left.method().equals(origin.method())) returned = left;
                if (left.returnValue() instanceof ObjectReference object) object.disableCollection();
            }
        }
        if (moved) {
            dropStep();
        } else if (atReturn && thread.frameCount() > originDepth) {
            dropReturns();
            climbing = true;
            go(StepRequest.STEP_OUT);
        } else if (atReturn && thread.frameCount() == originDepth) {
            awaitExit();
        }
        return moved;
    }

    /** Whether the thread is where the step should end. If not, the step goes on. */
    boolean hasLanded() throws IncompatibleThreadStateException {
        Location here = thread.frame(0).location();
        Method method = here.method();
        int depth = thread.frameCount();
        if (climbing && depth > originDepth) return go(StepRequest.STEP_OUT);
        boolean detoured = climbing || skipped.size() > Sources.JDK.size();
        boolean inOrigin = depth == originDepth && method.equals(origin.method());
        if (detoured && inOrigin && (kind == StepRequest.STEP_OUT || here.lineNumber() == origin.lineNumber())) {
            if (climbing) watchReturns(here);
            climbing = false;
            skipped.subList(skipsLibraries ? Sources.JDK.size() : 0, skipped.size()).clear();
            return go(kind);
        }
        climbing = false;
        boolean entering = kind == StepRequest.STEP_INTO && depth > originDepth;
        if (method.isBridge() || method.isSynthetic() && method.name().startsWith("access$")) {
            return go(entering ? StepRequest.STEP_INTO : StepRequest.STEP_OUT);
        }
        if (!skipsLibraries || session.sources.isUser(here.declaringType())) return true;
        if (innermostUserFrame() < 0) {
            // The user's code has returned to its framework for good, so the program runs on.
            cancel();
            return false;
        }
        if (kind != StepRequest.STEP_INTO) return go(StepRequest.STEP_OUT);
        skipped.add(here.declaringType().name());
        return go(StepRequest.STEP_INTO);
    }

    void cancel() {
        dropStep();
        dropReturns();
        if (exit != null) session.requests.deleteEventRequest(exit);
        exit = null;
        if (returned != null && returned.returnValue() instanceof ObjectReference object) {
            session.invoker.pin(object);
            object.enableCollection();
        }
    }

    /** Returns false, for {@link #hasLanded}. */
    private boolean go(int depth) {
        dropStep();
        int size = climbing ? StepRequest.STEP_MIN : StepRequest.STEP_LINE;
        request = session.requests.createStepRequest(thread, size, depth);
        for (String name : skipped) request.addClassExclusionFilter(name.endsWith(".") ? name + "*" : name);
        session.enable(request);
        return false;
    }

    private void watchReturns(Location here) {
        Method method = origin.method();
        if (method.isNative() || method.isObsolete() || !session.vm.canGetMethodReturnValues()) return;
        for (int index : new Bytecode(method).valueReturns()) {
            Location location = method.locationOfCodeIndex(index);
            if (index == here.codeIndex()) {
                awaitExit();
            } else if (kind == StepRequest.STEP_OUT || location.lineNumber() == origin.lineNumber()) {
                BreakpointRequest breakpoint = session.requests.createBreakpointRequest(location);
                breakpoint.addThreadFilter(thread);
                returns.add(session.enable(breakpoint));
            }
        }
    }

    private void awaitExit() {
        if (exit != null) return;
        exit = session.requests.createMethodExitRequest();
        exit.addThreadFilter(thread);
        session.enable(exit);
    }

    private void dropStep() {
        if (request != null) session.requests.deleteEventRequest(request);
        request = null;
    }

    private void dropReturns() {
        session.requests.deleteEventRequests(returns);
        returns.clear();
    }

    /** Counted from the top; -1 if there is none. */
    private int innermostUserFrame() throws IncompatibleThreadStateException {
        if (session.sources.isUser(thread.frame(0).location().declaringType())) return 0;
        List<StackFrame> frames = thread.frames();
        for (int i = 1; i < frames.size(); i++) {
            if (session.sources.isUser(frames.get(i).location().declaringType())) return i;
        }
        return -1;
    }
}
