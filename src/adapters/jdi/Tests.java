// Sees each test of the JUnit Platform and of JUnit 4 start and end, by breakpoints where they tell their listeners.
//
// This leans on the names of a few private methods and fields. Without those methods, no test is seen.

import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StackFrame;
import com.sun.jdi.StringReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.event.LocatableEvent;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

final class Tests {
    /** Jupiter makes the test's instance here, before it tells that the test has started. */
    private static final String TASK = "org.junit.platform.engine.support.hierarchical.NodeTestTask";
    private static final Map<String, List<String>> HOOKS = Map.of(TASK, List.of("prepare"),
            "org.junit.platform.launcher.core.ExecutionListenerAdapter",
            List.of("executionStarted", "executionSkipped", "executionFinished"),
            "org.junit.runner.notification.RunNotifier", List.of("fireTestStarted", "fireTestIgnored",
                    "fireTestFailure", "fireTestAssumptionFailed", "fireTestFinished"));
    /** JUnit 4's {@code method[parameters](Class)}. */
    private static final Pattern DESCRIPTION = Pattern.compile("(?s)(.*)\\((.*)\\)");

    static final class Test {
        String name;
        ThreadReference thread;
        String file;
        Integer line;
        String state = "passed";
        Map<String, Object> exception;
    }

    private final Session session;
    /** By the runner's descriptor or description. */
    private final Map<ObjectReference, Test> running = new LinkedHashMap<>();
    private final Map<String, Integer> namesakes = new HashMap<>();
    /** Each class of Jupiter's descriptors is for tests or for groups. Asking costs a call into the program. */
    private final Map<String, Boolean> isTestByClass = new HashMap<>();
    /** The one result of all the Platform's tests that pass. */
    private Value success;

    Tests(Session session) {
        this.session = session;
    }

    Collection<Test> running() {
        return running.values();
    }

    Test runningOn(ThreadReference thread) {
        for (Test test : running()) {
            if (test.thread.equals(thread)) return test;
        }
        return null;
    }

    void add(ReferenceType type) {
        for (String name : HOOKS.getOrDefault(type.name(), List.of())) {
            for (Method method : type.methodsByName(name)) {
                if (!method.declaringType().equals(type)) continue;
                var request = session.requests.createBreakpointRequest(method.location());
                request.putProperty(this, name);
                session.enable(request);
            }
        }
    }

    /** The name of the test that a stopped thread is in, or null. It needs no breakpoints. */
    String nameOn(ThreadReference thread) throws Exception {
        Test test = runningOn(thread);
        // A timeout runs the test on a thread of its own.
        if (test == null && running.size() == 1) test = running().iterator().next();
        try {
            if (test == null) test = onStack(new Frame(session, thread, 0));
        } catch (Failure cannotCall) {
            // After a stack overflow, say, the stop goes without the name.
        }
        return test == null ? null : test.name;
    }

    private Test onStack(Frame top) throws Exception {
        for (StackFrame frame : top.thread().frames()) {
            Method method = frame.location().method();
            String type = method.declaringType().name();
            if (type.equals(TASK)) return describe(top, Heap.field(frame.thisObject(), "testDescriptor"));
            if (type.equals("org.junit.runners.ParentRunner") && method.name().equals("runLeaf")) {
                return describe(top, frame.getArgumentValues().get(1));
            }
        }
        return null;
    }

    void accept(LocatableEvent event) throws Exception {
        if (!(event.request().getProperty(this) instanceof String hook)) return;
        if (hook.equals("executionStarted") && runningOn(event.thread()) != null) return;
        Frame frame = new Frame(session, event.thread(), 0);
        List<Value> given = hook.equals("prepare") ? List.of(Heap.field(frame.live().thisObject(), "testDescriptor"))
                                                   : frame.live().getArgumentValues();
        Value subject = given.get(0);
        switch (hook) {
            case "executionSkipped", "fireTestIgnored" -> {
                start(frame, subject);
                record(frame, subject, "skipped", null);
                end(subject);
            }
            case "executionFinished" -> {
                Value result = given.get(1);
                if (!result.equals(success)) {
                    switch (Heap.text(Heap.field(result, "status"), "name")) {
                        case "FAILED" -> record(frame, subject, "failed", Heap.field(result, "throwable"));
                        case "ABORTED" -> record(frame, subject, "skipped", null);
                        default -> success = result;
                    }
                }
                end(subject);
            }
            case "fireTestFailure" ->
                record(frame, Heap.field(subject, "fDescription"), "failed", Heap.field(subject, "fThrownException"));
            case "fireTestAssumptionFailed" -> record(frame, Heap.field(subject, "fDescription"), "skipped", null);
            case "fireTestFinished" -> end(subject);
            default -> start(frame, subject);
        }
    }

    /** A test that another runs, as in the suite of a runner's plug-in, is part of that one. */
    private void start(Frame frame, Value subject) throws Exception {
        Test test = runningOn(frame.thread()) == null ? describe(frame, subject) : null;
        if (test == null) return;
        int count = namesakes.merge(test.name, 1, Integer::sum);
        if (count > 1) test.name += " (" + count + ")";
        session.observer.starting(test, () -> running.put((ObjectReference) subject, test));
    }

    /** The first failure is the one that counts. */
    private void record(Frame frame, Value subject, String state, Value thrown) throws Exception {
        Test test = find(subject);
        if (test == null || test.state.equals("failed")) return;
        test.state = state;
        if (!(thrown instanceof ObjectReference exception)) return;
        test.exception = Json.object("type", exception.referenceType().name(), "message",
                session.exceptions.finalMessage(frame, exception));
    }

    private void end(Value subject) {
        Test test = find(subject);
        if (test != null) session.observer.ending(test, () -> running().remove(test));
    }

    /** For a test in the style of JUnit 3, each notification has a new description. */
    private Test find(Value subject) {
        if (running.isEmpty() || running.containsKey(subject)) return running.get(subject);
        String name = Heap.text(subject, "fDisplayName");
        for (ObjectReference other : running.keySet()) {
            if (!name.isEmpty() && name.equals(Heap.text(other, "fDisplayName"))) return running.get(other);
        }
        return null;
    }

    /** Null for a group. A display name may hold an object's address, so a test has the name of its XML report. */
    private Test describe(Frame frame, Value subject) throws Exception {
        ObjectReference object = (ObjectReference) subject;
        String type = object.referenceType().name();
        // The vintage engine passes on what JUnit 4 has told already.
        if (type.startsWith("org.junit.vintage.")) return null;
        if (!type.startsWith("org.junit.jupiter.") || !isTestByClass.containsKey(type)) {
            isTestByClass.put(type, Boolean.TRUE.equals(frame.call(object, "isTest")));
        }
        if (!isTestByClass.get(type)) return null;
        if (type.equals("org.junit.runner.Description")) {
            Matcher parts = DESCRIPTION.matcher(Heap.text(object, "fDisplayName"));
            if (!parts.matches()) return create(frame, "", Heap.text(object, "fDisplayName"));
            return create(frame, parts.group(2), parts.group(1));
        }
        String name = ((StringReference) frame.call(object, "getLegacyReportingName")).value();
        return create(frame, Heap.text(Heap.field(object, "source"), "className"), name.replace("()", ""));
    }

    private Test create(Frame frame, String className, String name) {
        Test test = new Test();
        test.thread = frame.thread();
        test.name = className.isEmpty() ? name : className + "#" + name;
        String methodName = name.replaceFirst("(?s)[(\\[].*", "");
        for (ReferenceType type : session.vm.classesByName(className)) {
            if (!type.isPrepared()) continue;
            for (Method method : type.allMethods()) {
                Location location = method.name().equals(methodName) ? method.location() : null;
                SourceFile source = location == null ? null : session.sources.find(method.declaringType());
                if (source == null) continue;
                test.file = source.path().toString();
                test.line = Math.max(1, location.lineNumber());
                return test;
            }
        }
        return test;
    }
}
