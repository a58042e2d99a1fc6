// Decides which exceptions stop the program, and describes them.

import com.sun.jdi.ClassType;
import com.sun.jdi.Field;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.Location;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StackFrame;
import com.sun.jdi.StringReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.event.ExceptionEvent;
import com.sun.jdi.request.ExceptionRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

final class Exceptions {
    /** Code that calls the user's and catches whatever escapes it, which is uncaught as far as the user can tell. */
    private static final List<String> RUNNERS =
            List.of("org.junit.", "junit.", "org.testng.", SourceLauncher.PACKAGE, "org.codehaus.mojo.exec.");
    /** Those of them that run tests. */
    private static final List<String> TEST_RUNNERS = RUNNERS.subList(0, 3);
    private static final String REFLECTION = "jdk.internal.reflect.";
    /** Thrown to skip a test. */
    private static final List<String> SKIPS = List.of("org.opentest4j.TestAbortedException",
            "org.junit.internal.AssumptionViolatedException", "org.testng.SkipException");
    private static final String EXPECTING = "org.junit.internal.runners.statements.ExpectException";
    private static final int MAX_TRACE = 20;
    private static final int MAX_FIELDS = 8;
    private static final int MAX_THREADS = 1000;
    /** Each caught exception costs a round trip. A program that throws more than this many in a period is left be. */
    private static final int MAX_HEARD = 2000;
    private static final long PERIOD_NANOS = 10_000_000_000L;

    /** An exception that does not matter, its next handler, and the frames that are left where it will be kept. */
    private record Passing(ObjectReference exception, Location handler, int keptAt) {}

    final Handlers handlers;

    private final Session session;
    /** Failed tests stop the program even without a filter. */
    private final boolean stopsAtFailedTests;
    private ExceptionRequest request;
    private boolean hasFilter;
    private boolean all;
    private boolean underRunner;
    private boolean throwsOften;
    private long periodStart = System.nanoTime();
    private int heardInPeriod;
    private ObjectReference reported;
    private Passing passing;
    private final Map<ThreadReference, ObjectReference> reportedOn = new HashMap<>();

    Exceptions(Session session, boolean stopsAtFailedTests) {
        this.session = session;
        this.stopsAtFailedTests = stopsAtFailedTests;
        handlers = new Handlers(session);
    }

    Map<String, Object> set(Json arguments) {
        List<String> filters = arguments.get("filters").texts();
        all = filters.contains("all");
        hasFilter = !filters.isEmpty();
        if (hasFilter || stopsAtFailedTests) {
            for (ReferenceType type : session.vm.allClasses()) underRunner |= isRunner(type);
        }
        listen();
        return null;
    }

    void prepared(ReferenceType type) {
        if (underRunner || !isRunner(type)) return;
        underRunner = true;
        listen();
    }

    /** A caught exception matters where a runner is what catches it, or a handler that throws it again. */
    private void listen() {
        ExceptionRequest old = request;
        boolean wanted = hasFilter || stopsAtFailedTests && underRunner;
        boolean caught = all || underRunner || !throwsOften;
        // The new request comes first, since other threads run meanwhile.
        request = wanted ? session.enable(session.requests.createExceptionRequest(null, caught, true)) : null;
        if (old != null) session.requests.deleteEventRequest(old);
    }

    private boolean isRunner(ReferenceType type) {
        for (String prefix : hasFilter ? RUNNERS : TEST_RUNNERS) {
            if (type.name().startsWith(prefix)) return true;
        }
        return false;
    }

    Stop judge(ExceptionEvent event) throws Exception {
        if (request == null || session.observer.owns(event)) return null;
        ObjectReference exception = event.exception();
        // Each finally block on the way out throws the same exception again.
        if (exception.equals(reported) || exception.equals(reportedOn.get(event.thread()))) return null;
        if (passesOn(event) || !matters(event)) return null;
        passing = null;
        reported = exception;
        if (reportedOn.size() == MAX_THREADS) reportedOn.clear();
        reportedOn.put(event.thread(), exception);
        Stop stop = new Stop(event.thread(), "exception");
        stop.exception = session.invoker.pin(exception);
        Frame frame = new Frame(session, stop.thread, 0);
        stop.message = messageAtStop(frame, exception);
        String type = exception.referenceType().name();
        stop.description = stop.message.isEmpty() ? type : type + ": " + stop.message;
        Related related = new Related(frame, exception);
        // A group may also have its first member as its cause.
        stop.members = related.membersOf(exception, 0);
        stop.cause = related.causeOf(exception, 0);
        if (!all && underRunner) stop.test = session.observer.tests.nameOn(stop.thread);
        return stop;
    }

    /** Judging it again at each finally block of a deep recursion would read the whole stack each time. */
    private boolean passesOn(ExceptionEvent event) throws IncompatibleThreadStateException {
        Passing last = passing;
        passing = null;
        if (last == null || !last.exception().equals(event.exception()) || event.catchLocation() == null) return false;
        if (!handlers.isRethrow(last.handler(), event.location())) return false;
        if (event.thread().frameCount() <= last.keptAt()) return false;
        passing = new Passing(last.exception(), event.catchLocation(), last.keptAt());
        return true;
    }

    private void countCaught() {
        if (System.nanoTime() - periodStart > PERIOD_NANOS) {
            periodStart = System.nanoTime();
            heardInPeriod = 0;
        }
        if (++heardInPeriod != MAX_HEARD) return;
        throwsOften = true;
        listen();
    }

    /** The method that a runner has called by reflection is the user's, even if its source is not found. */
    private void claimTestClass(List<Location> stack) {
        ReferenceType called = null;
        boolean reflects = false;
        for (Location location : stack) {
            ReferenceType type = location.declaringType();
            if (session.sources.isUser(type)) return;
            if (reflects && called != null && isRunner(type)) {
                session.sources.claim(called);
                return;
            }
            reflects = type.name().equals("java.lang.reflect.Method");
            if (isRunner(type)) called = null;
            else if (!Sources.isJdk(type.name())) called = type;
        }
    }

    private boolean matters(ExceptionEvent event) throws Exception {
        if (!all && !underRunner && event.catchLocation() != null) {
            countCaught();
            if (!handlers.throwsAgain(event.catchLocation())) return false;
        }
        List<Location> stack = new ArrayList<>();
        for (StackFrame frame : event.thread().frames()) stack.add(frame.location());
        if (underRunner) claimTestClass(stack);
        int keeper = handlers.keeperOf(event, stack, type -> isRunner(type) || type.name().startsWith(REFLECTION));
        if (!all && keeper != Handlers.NONE) {
            passing = new Passing(event.exception(), event.catchLocation(), stack.size() - keeper);
        }
        boolean reflected = false;
        boolean leavesUser = false;
        boolean leavesApplication = false;
        boolean reachesRunner = false;
        for (int depth = 0; depth < stack.size(); depth++) {
            ReferenceType type = stack.get(depth).declaringType();
            boolean isUser = session.sources.isUser(type);
            if (all && isUser && depth <= keeper) return true;
            // The JVM's forecast of the handler overlooks that reflection wraps the exception and throws anew.
            reflected |= type.name().startsWith(REFLECTION);
            if (isUser && (depth >= keeper || reflected) || type.name().equals(EXPECTING)) return false;
            leavesUser |= isUser;
            leavesApplication |= !Sources.isJdk(type.name());
            reachesRunner |= leavesUser && isRunner(type);
        }
        if (!reachesRunner) return hasFilter && keeper == Handlers.NONE && leavesApplication;
        return SKIPS.stream().noneMatch(skip -> Types.isSubtype(event.exception().referenceType(), skip));
    }

    Map<String, Object> describe(Stop stop) throws Exception {
        if (stop.exception == null) throw new Failure("The program did not stop for an exception.");
        Frame frame = new Frame(session, stop.thread, 0);
        StringBuilder description = new StringBuilder(stop.message);
        List<String> trace = new ArrayList<>();
        String origin = null;
        for (Value element : Related.traceOf(frame, stop.exception)) {
            if (trace.size() == MAX_TRACE) break;
            String type = Heap.text(element, "declaringClass");
            String place = place(type, Heap.text(element, "methodName"), Heap.integer(element, "lineNumber"));
            trace.add("at " + place);
            if (origin == null && session.vm.classesByName(type).stream().anyMatch(session.sources::isUser)) {
                origin = place;
            }
        }
        if (origin != null && !origin.equals(innermostUserPlace(stop))) {
            description.append(" (created at ").append(origin).append(')');
        }
        for (Object next = stop.cause; next instanceof Map<?, ?> cause; next = cause.get("cause")) {
            description.append("\nCaused by: ").append(cause.get("type")).append(": ").append(cause.get("message"));
        }
        String type = stop.exception.referenceType().name();
        return Json.object("exceptionId", type, "description", description.toString().strip(), "breakMode",
                all ? "always" : "unhandled", "details",
                Json.object("message", stop.message, "fullTypeName", type, "stackTrace", String.join("\n", trace)));
    }

    private String innermostUserPlace(Stop stop) throws IncompatibleThreadStateException {
        for (StackFrame frame : stop.thread.frames()) {
            Location at = frame.location();
            if (session.sources.isUser(at.declaringType())) {
                return place(at.declaringType().name(), at.method().name(), at.lineNumber());
            }
        }
        return null;
    }

    private static String place(String type, String method, int line) {
        return type + "." + method + ":" + line;
    }

    String messageAtStop(Frame frame, ObjectReference exception) throws Exception {
        return all ? message(frame, exception) : finalMessage(frame, exception);
    }

    /**
     * The JVM or the test runner is about to ask an uncaught exception too, so there a library's method may run. The
     * user's own never does: a call that the debugger has made cannot be ended.
     */
    String finalMessage(Frame frame, ObjectReference exception) throws Exception {
        if (session.sources.isUser(messageOwner(exception))) return message(frame, exception);
        return session.invoker.briefly(() -> askMessage(frame, exception));
    }

    /** Runs only the JDK's code. Some of its messages exist only once asked for, such as a NullPointerException's. */
    static String message(Frame frame, ObjectReference exception) throws Exception {
        if (Sources.isJdk(messageOwner(exception).name())) return askMessage(frame, exception);
        List<String> parts = new ArrayList<>();
        String stored = Heap.text(exception, "detailMessage");
        if (!stored.isEmpty()) parts.add(stored);
        for (Field field : Heap.instanceFields(exception)) {
            if (Sources.isJdk(field.declaringType().name()) || parts.size() >= MAX_FIELDS) continue;
            parts.add(field.name() + "=" + new Preview(frame).brief(Heap.local(exception.getValue(field))));
        }
        return (String.join(", ", parts) + " (its own getMessage was not called)").strip();
    }

    private static ReferenceType messageOwner(ObjectReference exception) {
        ClassType type = (ClassType) exception.referenceType();
        return type.concreteMethodByName("getMessage", "()Ljava/lang/String;").declaringType();
    }

    private static String askMessage(Frame frame, ObjectReference exception) throws Exception {
        try {
            return frame.call(exception, "getMessage") instanceof StringReference text ? text.value() : "";
        } catch (Failure cannotCall) {
            return Heap.text(exception, "detailMessage");
        }
    }
}
