// Describes the cause of an exception and its members, each with its innermost place in the user's code.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.Value;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

final class Related {
    private static final int MAX_DEPTH = 5;
    private static final int MAX_MEMBERS = 10;
    private static final int MAX_IN_ALL = 30;
    private static final int MAX_FRAMES = 200;
    /** The field in which each class keeps its members. */
    private static final Map<String, String> GROUPS = Map.of("org.opentest4j.MultipleFailuresError", "failures",
            "org.junit.runners.model.MultipleFailureException", "fFailures");

    private final Frame frame;
    private final Set<ObjectReference> seen = new HashSet<>();

    Related(Frame frame, ObjectReference exception) {
        this.frame = frame;
        seen.add(exception);
    }

    /** Null if it has none. An exception without one is its own cause. */
    Map<String, Object> causeOf(ObjectReference exception, int depth) throws Exception {
        return describe(ofThrowable(exception, "cause"), depth + 1);
    }

    /** The failures of a group, then the suppressed exceptions. Null if there are none. */
    List<Object> membersOf(ObjectReference exception, int depth) throws Exception {
        List<Value> lists = new ArrayList<>();
        for (String group : GROUPS.keySet()) {
            if (Heap.as(exception, group) != null) lists.add(Heap.field(exception, GROUPS.get(group)));
        }
        lists.add(ofThrowable(exception, "suppressedExceptions"));
        List<Object> members = new ArrayList<>();
        for (Value list : lists) {
            Container items = list == null ? null : Containers.open(list);
            for (Container.Item item : items == null ? List.<Container.Item>of() : items.page(0, MAX_MEMBERS)) {
                Map<String, Object> member = members.size() < MAX_MEMBERS ? describe(item.value(), depth + 1) : null;
                if (member != null) members.add(member);
            }
        }
        return members.isEmpty() ? null : members;
    }

    private static Value ofThrowable(ObjectReference exception, String field) {
        return exception.getValue(Heap.find(Heap.as(exception, "java.lang.Throwable"), field));
    }

    private Map<String, Object> describe(Value value, int depth) throws Exception {
        if (!(value instanceof ObjectReference exception) || depth > MAX_DEPTH || seen.size() > MAX_IN_ALL) return null;
        if (!seen.add(exception)) return null;
        Map<String, Object> related = Json.object("type", exception.referenceType().name(), "message",
                frame.session().exceptions.messageAtStop(frame, exception));
        related.putAll(placeOf(exception));
        related.putAll(Json.object("cause", causeOf(exception, depth), "members", membersOf(exception, depth)));
        return related;
    }

    /** Its StackTraceElements, as the JDK's own method gives them. None where that cannot be called. */
    static List<Value> traceOf(Frame frame, ObjectReference exception) throws Exception {
        try {
            ArrayReference elements = (ArrayReference) new Calls(frame).call(
                    Heap.as(exception, "java.lang.Throwable"), exception, "getStackTrace", List.of(), true);
            return elements.length() == 0 ? List.of() : elements.getValues(0, Math.min(elements.length(), MAX_FRAMES));
        } catch (Failure cannotCall) {
            // After a stack overflow, say, the type and message must do.
            return List.of();
        }
    }

    private Map<String, Object> placeOf(ObjectReference exception) throws Exception {
        Session session = frame.session();
        for (Value element : traceOf(frame, exception)) {
            for (ReferenceType type : session.vm.classesByName(Heap.text(element, "declaringClass"))) {
                if (!session.sources.isUser(type)) continue;
                return Json.object("file", session.stacks.source(type).get("path"), "line",
                        Math.max(0, Heap.integer(element, "lineNumber")), "function",
                        Sources.shortName(type.name()) + "." + Heap.text(element, "methodName"));
            }
        }
        return Map.of();
    }
}
