// Decides which exceptions stop the program, and describes them.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ClassType;
import com.sun.jdi.Field;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.Location;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StackFrame;
import com.sun.jdi.StringReference;
import com.sun.jdi.Value;
import com.sun.jdi.event.ExceptionEvent;
import com.sun.jdi.request.ExceptionRequest;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

final class Exceptions {
    /** Code that calls the user's and catches whatever escapes it, which is uncaught as far as the user can tell. */
    private static final List<String> RUNNERS =
            List.of("org.junit.", "junit.", "org.testng.", "com.sun.tools.javac.launcher.");
    /** Thrown to skip a test. */
    private static final List<String> SKIPS = List.of("org.opentest4j.TestAbortedException",
            "org.junit.internal.AssumptionViolatedException", "org.testng.SkipException");
    private static final String EXPECTING = "org.junit.internal.runners.statements.ExpectException";
    private static final int MAX_CAUSES = 5;
    private static final int MAX_TRACE = 20;
    private static final int MAX_FIELDS = 8;

    private final Session session;
    private ExceptionRequest request;
    private boolean all;
    /** Caught exceptions cost a round trip each, so they are only heard where one of them can stop the program. */
    private boolean underRunner;
    private ObjectReference reported;

    Exceptions(Session session) {
        this.session = session;
    }

    Map<String, Object> set(Json arguments) {
        List<String> filters = arguments.get("filters").texts();
        all = filters.contains("all");
        if (!filters.isEmpty()) {
            for (ReferenceType type : session.vm.allClasses()) underRunner |= isRunner(type);
        }
        listen(!filters.isEmpty());
        return null;
    }

    void prepared(ReferenceType type) {
        if (underRunner || !isRunner(type)) return;
        underRunner = true;
        listen(request != null);
    }

    private void listen(boolean wanted) {
        if (request != null) session.requests.deleteEventRequest(request);
        request =
                wanted ? session.enable(session.requests.createExceptionRequest(null, all || underRunner, true)) : null;
    }

    private static boolean isRunner(ReferenceType type) {
        for (String prefix : RUNNERS) {
            if (type.name().startsWith(prefix)) return true;
        }
        return false;
    }

    Stop judge(ExceptionEvent event) throws Exception {
        // Each finally block on the way out throws the same exception again.
        if (request == null || session.observer.owns(event)) return null;
        if (event.exception().equals(reported) || !matters(event)) return null;
        reported = event.exception();
        Stop stop = new Stop(event.thread(), "exception");
        stop.exception = event.exception();
        session.invoker.pin(stop.exception);
        stop.message = messageAtStop(new Frame(session, stop.thread, 0), stop.exception);
        String type = stop.exception.referenceType().name();
        stop.description = stop.message.isEmpty() ? type : type + ": " + stop.message;
        if (!all && underRunner) stop.test = session.observer.tests.nameOn(stop.thread);
        return stop;
    }

    private boolean matters(ExceptionEvent event) throws IncompatibleThreadStateException {
        Location handler = event.catchLocation();
        boolean handled = false;
        boolean reflected = false;
        boolean leavesUser = false;
        boolean leavesApplication = false;
        boolean reachesRunner = false;
        for (StackFrame frame : event.thread().frames()) {
            Location location = frame.location();
            String name = location.declaringType().name();
            boolean isUser = session.sources.isUser(location.declaringType());
            if (all && isUser && !handled) return true;
            handled |= handler != null && location.method().equals(handler.method());
            // The JVM's forecast of the handler overlooks that reflection wraps the exception and throws anew.
            reflected |= name.startsWith("jdk.internal.reflect.");
            if (isUser && (handled || reflected) || name.equals(EXPECTING)) return false;
            leavesUser |= isUser;
            leavesApplication |= !Sources.isJdk(name);
            reachesRunner |= leavesUser && isRunner(location.declaringType());
        }
        if (!reachesRunner) return handler == null && leavesApplication;
        return SKIPS.stream().noneMatch(skip -> Types.isSubtype(event.exception().referenceType(), skip));
    }

    Map<String, Object> describe(Stop stop) throws Exception {
        if (stop.exception == null) throw new Failure("The program did not stop for an exception.");
        Frame frame = new Frame(session, stop.thread, 0);
        StringBuilder description = new StringBuilder(stop.message);
        List<String> trace = new ArrayList<>();
        try {
            ArrayReference elements = (ArrayReference) new Calls(frame).call(
                    Heap.as(stop.exception, "java.lang.Throwable"), stop.exception, "getStackTrace", List.of(), true);
            String origin = null;
            for (int i = 0; i < Math.min(elements.length(), MAX_TRACE); i++) {
                Value element = elements.getValue(i);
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
        } catch (Failure cannotCall) {
            // After a stack overflow, say, the type and message must do.
        }
        ObjectReference cause = stop.exception;
        for (int i = 0;
                i < MAX_CAUSES && Heap.field(cause, "cause") instanceof ObjectReference next && !next.equals(cause);
                i++) {
            cause = next;
            description.append("\nCaused by: ")
                    .append(next.referenceType().name())
                    .append(": ")
                    .append(messageAtStop(frame, next));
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

    private String messageAtStop(Frame frame, ObjectReference exception) throws Exception {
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
