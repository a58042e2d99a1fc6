// Answers the requests of docs/observing.md, keeps the scope, and hands events to the parts that record.

import com.sun.jdi.Method;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VMDisconnectedException;
import com.sun.jdi.event.Event;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.event.LocatableEvent;
import com.sun.jdi.event.VMDeathEvent;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;

final class Observer {
    private static final long EVALUATION_MILLIS = 30_000;

    final Tests tests;

    private final Session session;
    private final Functions functions;
    /** The running tests whose coverage is recorded. */
    private final Set<Tests.Test> sampled = new HashSet<>();
    /** The methods of which some lines went unwatched since a test last started. */
    private final Set<String> unwatched = new TreeSet<>();
    private final Set<String> warned = new HashSet<>();
    /** Null until the server asks. */
    private Json asked;
    /** The whole name of the one test that matters, or null. */
    private String wantedTest;
    private Tests.Test scope;
    private boolean hasSeenTest;
    private boolean hasFoundScope;
    private Coverage coverage;
    private CallLog calls;
    private boolean isEvaluating;
    private int lastCallId;

    Observer(Session session) {
        this.session = session;
        tests = new Tests(session);
        functions = new Functions(session);
    }

    Map<String, Object> observe(Json arguments) {
        asked = arguments;
        wantedTest = asked.get("test").text(null);
        for (ReferenceType type : functions.loaded()) tests.add(type);
        // The JVM waits at its end until all has been sent.
        session.requests.createVMDeathRequest().enable();
        if (wantedTest == null) startRecording();
        return null;
    }

    Map<String, Object> recordCall(Json arguments) throws Exception {
        ThreadReference thread = session.stacks.thread(arguments);
        startCalls(arguments.get("calls"), arguments.get("budgetMs").number(0), thread::equals);
        calls.beginAt(thread);
        return null;
    }

    Map<String, Object> flush() {
        if (coverage != null) {
            List<Object> places = coverage.take();
            for (Tests.Test test : sampled) session.wire.event("mcpRan", "test", test.name, "places", places);
            if (tests.running().isEmpty() && !places.isEmpty()) session.wire.event("mcpRan", "places", places);
            if (!unwatched.isEmpty() && (!sampled.isEmpty() || !hasSeenTest)) {
                warn("To keep the program fast, lines of " + String.join(", ", unwatched.stream().limit(3).toList())
                        + (unwatched.size() > 3 ? " and more" : "") + " that first ran late were not recorded.");
            }
        }
        if (calls != null) calls.flush();
        return null;
    }

    /** Does what is due, and returns the milliseconds after which there may be more. */
    long advance() {
        if (coverage == null || session.control.isStopped()) return Long.MAX_VALUE;
        if (coverage.millisToNextLook() <= 0) {
            for (Method method : coverage.releaseBusyMethods()) {
                unwatched.add(Sources.shortName(method.declaringType().name()) + "." + method.name());
            }
        }
        return coverage.millisToNextLook();
    }

    /** Answers {@code evaluate}, and records the calls that it makes if that is asked for. */
    Map<String, Object> evaluate(Json arguments) throws Exception {
        if (!arguments.get("mcpCalls").present()) return session.variables.evaluate(arguments);
        ThreadReference thread = session.stacks.frame(arguments).thread();
        long budgetMillis = arguments.get("mcpTimeoutMs").number(EVALUATION_MILLIS) / 2;
        startCalls(arguments.get("mcpCalls"), budgetMillis, thread::equals);
        isEvaluating = true;
        try {
            return session.variables.evaluate(arguments);
        } finally {
            isEvaluating = false;
            endCalls();
        }
    }

    /** For the events of a call that the debugger has made. */
    void acceptInvoked(EventSet events) {
        notice(events);
        if (isEvaluating) accept(events);
    }

    /** A thread that runs no test is taken to work for the scope's. */
    boolean isInScope(ThreadReference thread) {
        if (wantedTest == null) return true;
        return scope != null && (scope.thread.equals(thread) || tests.runningOn(thread) == null);
    }

    boolean owns(Event event) {
        return calls != null && event.request() != null && event.request().getProperty(calls) != null;
    }

    int nextCallId() {
        return ++lastCallId;
    }

    void prepared(ReferenceType type) {
        if (asked != null) tests.add(type);
        if (coverage != null) coverage.add(type);
        if (calls != null) calls.add(type);
    }

    /** Sees every event once, as it comes. */
    void notice(EventSet events) {
        for (Event event : events) {
            if (event instanceof VMDeathEvent) flush();
            else if (coverage != null) coverage.notice(event);
        }
    }

    /** For the events of the program's own work, while their thread is suspended. */
    void accept(EventSet events) {
        if (asked == null && calls == null) return;
        List<LocatableEvent> located = new ArrayList<>();
        for (Event event : events) {
            if (event instanceof LocatableEvent at && at.request() != null) located.add(at);
        }
        try {
            for (LocatableEvent event : located) tests.accept(event);
            if (calls != null) calls.accept(located);
        } catch (VMDisconnectedException ended) {
            throw ended;
        } catch (Exception fault) {
            String reason = "A test or a call could not be recorded: " + Failure.describe(fault);
            warn(reason);
            if (calls != null) calls.cut(reason);
        }
    }

    /** {@code add} puts the test among those that run. */
    void starting(Tests.Test test, Runnable add) {
        if (asked.get("calls").get("untilTests").flag(false)) endCalls();
        hasSeenTest = true;
        flush();
        unwatched.clear();
        add.run();
        tell(test, "started");
        if (wantedTest != null && !hasFoundScope && test.name.equals(wantedTest)) {
            hasFoundScope = true;
            scope = test;
            startRecording();
        }
        if (coverage == null) return;
        if (tests.running().size() > 1) {
            warn("Tests ran at the same time in one JVM, so each is credited with the lines of the others.");
        }
        if (wantedTest == null ? coverage.samples() : test == scope) {
            sampled.add(test);
            coverage.reset();
        }
    }

    /** {@code remove} takes the test from those that run. */
    void ending(Tests.Test test, Runnable remove) {
        // A passing test would speak against the lines that it is not known to have run.
        if (!unwatched.isEmpty() && test != scope && !test.state.equals("failed")) sampled.remove(test);
        flush();
        remove.run();
        sampled.remove(test);
        if (test == scope) {
            endCalls();
            if (coverage != null) coverage.cancel();
            coverage = null;
            scope = null;
        }
        tell(test, test.state);
    }

    private void startRecording() {
        long budgetMillis = asked.get("budgetMs").number(0);
        if (asked.get("coverage").flag(false)) {
            coverage = new Coverage(session, functions, budgetMillis * 1_000_000);
            for (ReferenceType type : functions.loaded()) coverage.add(type);
        }
        if (asked.get("calls").present()) startCalls(asked.get("calls"), budgetMillis, this::isInScope);
    }

    private void startCalls(Json wanted, long budgetMillis, Predicate<ThreadReference> admits) {
        endCalls();
        calls = new CallLog(session, functions, wanted, budgetMillis * 1_000_000, admits);
        for (ReferenceType type : functions.loaded()) calls.add(type);
    }

    private void endCalls() {
        if (calls != null) calls.end();
        calls = null;
    }

    private void tell(Tests.Test test, String state) {
        session.wire.event("mcpTest", "name", test.name, "state", state, "file", test.file, "line", test.line,
                "exception", test.exception);
    }

    private void warn(String text) {
        if (warned.add(text)) session.wire.event("output", "category", "important", "output", text);
    }
}
