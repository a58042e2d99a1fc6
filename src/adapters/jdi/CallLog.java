// Records calls of the user's functions, with their arguments and results.
//
// Breakpoints see each entry and each return instruction. Only a method-exit event has the result, and asking for those
// slows every method, so one is asked for at the return instruction. A call that an exception ends has no event at all:
// it is ended at the throw where that is certain, and otherwise once it is missing from the stack.

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.event.ExceptionEvent;
import com.sun.jdi.event.LocatableEvent;
import com.sun.jdi.event.MethodExitEvent;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.MethodExitRequest;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

final class CallLog {
    /** Of the time between two events, this much at most is taken for their way here and back. */
    private static final long MAX_TRAVEL_NANOS = 2_000_000;

    private enum Kind { ENTRY, RETURN, RESULT, MARK, THROW }

    /** What a request is for. */
    private record Purpose(Kind kind, Watched watched) {}

    private static final class Watched {
        final Functions.Function function;
        /** These are enabled only while an unmarked call is under way. */
        final List<EventRequest> marks = new ArrayList<>();
        /** Null before the first call. */
        List<Integer> returns;
        int open;
        int unmarked;

        Watched(Functions.Function function) {
            this.function = function;
        }
    }

    /** {@code depth} is the number of frames while the call's is the top one. */
    private record Call(int id, Watched watched, int depth) {}

    private final Session session;
    private final Functions functions;
    private final Json asked;
    private final Predicate<ThreadReference> admits;
    private final Entries entries = new Entries();
    private final Set<EventRequest> requests = new LinkedHashSet<>();
    private final Map<Method, Watched> watched = new HashMap<>();
    /** Innermost first. */
    private final Map<ThreadReference, Deque<Call>> stacks = new HashMap<>();
    /** The exception that may have ended calls of each thread since its last event. */
    private final Map<ThreadReference, Map<String, Object>> thrown = new HashMap<>();
    private final Set<Call> marked = new HashSet<>();
    private final Map<Integer, Long> counts = new HashMap<>();
    private List<Object> unsent = new ArrayList<>();
    private long room;
    private long nanosLeft;
    private long lastEventAt = System.nanoTime();
    private Call root;
    private boolean isOver;

    CallLog(Session session, Functions functions, Json asked, long budgetNanos, Predicate<ThreadReference> admits) {
        this.session = session;
        this.functions = functions;
        this.asked = asked;
        this.admits = admits;
        room = asked.get("limit").number(0);
        nanosLeft = budgetNanos;
        session.enable(own(session.requests.createExceptionRequest(null, true, true), Kind.THROW, null));
    }

    void add(ReferenceType type) {
        if (isOver) return;
        List<Functions.Function> all = functions.of(type);
        // Overloads share a name, and so the numbers of their calls.
        Set<String> names = new HashSet<>();
        for (Functions.Function function : all) {
            if (isWanted(function)) names.add(function.method().name());
        }
        for (Functions.Function function : all) {
            if (names.contains(function.method().name())) watch(function);
        }
    }

    /** Begins with the call at whose start the thread is stopped, and ends with it. */
    void beginAt(ThreadReference thread) throws Exception {
        Method method = thread.frame(0).location().method();
        for (Functions.Function function : functions.of(method.declaringType())) {
            if (function.method().equals(method)) {
                enter(thread, watch(function), true);
                return;
            }
        }
        throw new Failure("Calls are recorded only in your own methods, and only where their source is found.");
    }

    void end() {
        flush();
        stop();
    }

    void flush() {
        // The JVM may have been killed, and then answers nothing.
        send(null, false);
        for (ThreadReference thread : List.copyOf(thrown.keySet())) {
            thread.suspend();
            try {
                settle(thread, 0);
            } catch (IncompatibleThreadStateException ended) {
                unwind(thread, 0, thrown.remove(thread));
            } finally {
                thread.resume();
            }
        }
        if (!unsent.isEmpty()) send(null, false);
    }

    /** Takes in what happened at one place, where an entry comes before the rest. */
    void accept(List<LocatableEvent> events) throws Exception {
        long began = System.nanoTime();
        boolean isOurs = false;
        for (Kind kind : List.of(Kind.ENTRY, Kind.MARK, Kind.RETURN, Kind.RESULT, Kind.THROW)) {
            for (LocatableEvent event : events) {
                if (isOver || !(event.request().getProperty(this) instanceof Purpose purpose)) continue;
                isOurs = true;
                if (purpose.kind() == kind && admits.test(event.thread())) accept(event, purpose);
            }
        }
        if (!isOurs || isOver) return;
        long travel = Math.min(began - lastEventAt, MAX_TRAVEL_NANOS);
        lastEventAt = System.nanoTime();
        nanosLeft -= travel + lastEventAt - began;
        if (nanosLeft < 0) cut("Each call costs a stop in Java, and the time for that was spent.");
        else if (!unsent.isEmpty()) send(null, false);
    }

    void cut(String reason) {
        send(reason, false);
        stop();
    }

    private void accept(LocatableEvent event, Purpose purpose) throws Exception {
        ThreadReference thread = event.thread();
        boolean isCall = purpose.kind() == Kind.ENTRY && entries.isCall((BreakpointEvent) event);
        // A new call may have taken the very place of one that is gone.
        settle(thread, isCall ? 1 : 0);
        if (isOver) return;
        switch (purpose.kind()) {
            case ENTRY -> {
                if (isCall) enter(thread, purpose.watched(), false);
            }
            case MARK -> mark(thread, purpose.watched());
            case RETURN -> returning(event, purpose.watched());
            case RESULT -> returned((MethodExitEvent) event);
            case THROW -> threw((ExceptionEvent) event);
        }
    }

    private boolean isWanted(Functions.Function function) {
        List<String> files = asked.get("files").texts();
        if (!files.isEmpty() && files.stream().noneMatch(Path.of(function.file())::startsWith)) return false;
        return asked.get("wanted").items().isEmpty() || markOf(function) >= 0;
    }

    /** Negative unless the function is one of the wanted. */
    private int markOf(Functions.Function function) {
        for (Json wanted : asked.get("wanted").items()) {
            if (wanted.get("line").count() == function.line() && wanted.get("file").text("").equals(function.file())) {
                return wanted.get("mark").count();
            }
        }
        return -1;
    }

    private Watched watch(Functions.Function function) {
        Watched known = watched.get(function.method());
        if (known != null) return known;
        Watched fresh = new Watched(function);
        watched.put(function.method(), fresh);
        for (Location location : entries.watch(function.method())) {
            session.enable(breakpoint(location, Kind.ENTRY, fresh));
        }
        return fresh;
    }

    private void prepareForCalls(Watched called) throws AbsentInformationException {
        Method method = called.function.method();
        called.returns = new Bytecode(method).returns();
        for (int index : called.returns) {
            if (index > 0) session.enable(breakpoint(method.locationOfCodeIndex(index), Kind.RETURN, called));
        }
        int mark = markOf(called.function);
        if (mark <= 0 || mark == called.function.line()) return;
        for (Method body : called.function.bodies()) {
            for (Location location : body.locationsOfLine(mark)) {
                called.marks.add(breakpoint(location, Kind.MARK, called));
            }
        }
    }

    private void enter(ThreadReference thread, Watched called, boolean isRoot) throws Exception {
        int function = functions.id(called.function);
        counts.merge(function, 1L, Long::sum);
        if (--room == -1) send(null, false);
        if (room < 0) return;
        if (called.returns == null) prepareForCalls(called);
        Deque<Call> stack = stacks.computeIfAbsent(thread, absent -> new ArrayDeque<>());
        Call call = new Call(session.observer.nextCallId(), called, thread.frameCount());
        unsent.add(Json.object("id", call.id(), "parent", stack.isEmpty() ? null : stack.peek().id(), "function",
                function, "args", arguments(new Frame(session, thread, 0), called.function.method())));
        stack.push(call);
        if (isRoot) root = call;
        called.open++;
        countUnmarked(called, 1);
        if (markOf(called.function) == called.function.line()) mark(thread, called);
        if (called.returns.contains(0)) finish(thread, "returned", "");
    }

    private static List<Object> arguments(Frame frame, Method method) throws Exception {
        List<Object> arguments = new ArrayList<>();
        ObjectReference receiver = method.isStatic() || method.isConstructor() ? null : frame.live().thisObject();
        if (receiver != null) arguments.add(List.of("this", preview(frame, receiver)));
        for (Map.Entry<String, Value> local : frame.locals().entrySet()) {
            arguments.add(List.of(local.getKey(), preview(frame, local.getValue())));
        }
        return arguments;
    }

    private static String preview(Frame frame, Value value) {
        return new Preview(frame).limited(Heap.local(value));
    }

    private void mark(ThreadReference thread, Watched called) {
        // Past the limit, the line may be that of a call that is only counted.
        if (room < 0) return;
        for (Call call : stacks.getOrDefault(thread, new ArrayDeque<>())) {
            if (call.watched() != called) continue;
            if (marked.add(call)) countUnmarked(called, -1);
            return;
        }
    }

    private void countUnmarked(Watched called, int change) {
        called.unmarked += change;
        for (EventRequest mark : called.marks) {
            if (called.unmarked == 0) mark.disable();
            else if (!mark.isEnabled()) session.enable(mark);
        }
    }

    private void returning(LocatableEvent event, Watched called) throws IncompatibleThreadStateException {
        ThreadReference thread = event.thread();
        Call call = innermost(thread);
        if (call == null || call.watched() != called || call.depth() != thread.frameCount()) {
            if (room <= 0 && called.open == 0) event.request().disable();
        } else if (called.function.method().signature().endsWith(")V")) {
            finish(thread, "returned", "");
        } else {
            MethodExitRequest exit = session.requests.createMethodExitRequest();
            exit.addThreadFilter(thread);
            session.enable(own(exit, Kind.RESULT, called));
        }
    }

    private void returned(MethodExitEvent exit) {
        requests.remove(exit.request());
        session.requests.deleteEventRequest(exit.request());
        Value value = session.invoker.pin(exit.returnValue());
        finish(exit.thread(), "returned", preview(new Frame(session, exit.thread(), 0), value));
    }

    /** The JVM names the handler's method but not its frame, and overlooks native code and the start of a class. */
    private void threw(ExceptionEvent event) throws Exception {
        ThreadReference thread = event.thread();
        Call call = innermost(thread);
        if (call == null) return;
        Method handler = event.catchLocation() == null ? null : event.catchLocation().method();
        List<Method> methods = methods(thread);
        if (handler != null && methods.indexOf(handler) >= call.depth()) return;
        int depth = methods.size();
        while (depth > 0 && !mayCatch(methods.get(depth - 1), handler)) depth--;
        Map<String, Object> exception = Json.object("type", event.exception().referenceType().name(), "message",
                Exceptions.message(new Frame(session, thread, 0), session.invoker.pin(event.exception())));
        unwind(thread, depth, exception);
        if (innermost(thread) != null) thrown.put(thread, exception);
    }

    private static boolean mayCatch(Method method, Method handler) {
        return method.equals(handler) || method.isNative() || method.isStaticInitializer();
    }

    /** Outermost first. */
    private static List<Method> methods(ThreadReference thread) throws IncompatibleThreadStateException {
        Deque<Method> methods = new ArrayDeque<>();
        for (StackFrame frame : thread.frames()) methods.push(frame.location().method());
        return new ArrayList<>(methods);
    }

    /** Ends the calls that the last exception has taken from the stack, whose top {@code fresh} frames are new. */
    private void settle(ThreadReference thread, int fresh) throws IncompatibleThreadStateException {
        if (!thrown.containsKey(thread)) return;
        List<Method> methods = methods(thread);
        Map<String, Object> exception = thrown.remove(thread);
        for (Call call = innermost(thread); call != null; call = innermost(thread)) {
            boolean fits = call.depth() <= methods.size() - fresh;
            if (fits && methods.get(call.depth() - 1).equals(call.watched().function.method())) return;
            finish(thread, "raised", exception);
        }
    }

    private void unwind(ThreadReference thread, int depth, Map<String, Object> exception) {
        while (innermost(thread) != null && innermost(thread).depth() > depth) finish(thread, "raised", exception);
    }

    private Call innermost(ThreadReference thread) {
        return stacks.containsKey(thread) ? stacks.get(thread).peek() : null;
    }

    private void finish(ThreadReference thread, String how, Object outcome) {
        Call call = stacks.get(thread).pop();
        if (stacks.get(thread).isEmpty()) stacks.remove(thread);
        call.watched().open--;
        boolean isMarked = marked.remove(call);
        if (!isMarked) countUnmarked(call.watched(), -1);
        unsent.add(Json.object("id", call.id(), how, outcome, "marked", isMarked));
        if (call != root) return;
        send(null, true);
        stop();
    }

    private void send(String cut, boolean done) {
        if (isOver) return;
        List<Object> totals = new ArrayList<>();
        if (room < 0) counts.forEach((function, count) -> totals.add(List.of(function, count)));
        session.wire.event("mcpCalls", "calls", unsent, "counts", totals, "cut", cut, "done", done);
        unsent = new ArrayList<>();
    }

    private void stop() {
        isOver = true;
        stacks.clear();
        thrown.clear();
        session.requests.deleteEventRequests(new ArrayList<>(requests));
        requests.clear();
    }

    private EventRequest breakpoint(Location location, Kind kind, Watched called) {
        return own(session.requests.createBreakpointRequest(location), kind, called);
    }

    private EventRequest own(EventRequest request, Kind kind, Watched called) {
        request.putProperty(this, new Purpose(kind, called));
        requests.add(request);
        return request;
    }
}
