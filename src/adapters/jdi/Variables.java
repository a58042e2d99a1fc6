// Scopes, the children of values, and the results of expressions.

import com.sun.jdi.Field;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

final class Variables {
    private static final int MAX_PAGE = 10_000;

    private interface Page {
        List<Map<String, Object>> read(int start, int count) throws Exception;
    }

    private final Session session;
    private final Map<Long, Page> pages = new HashMap<>();
    private long lastReference;
    /** The nodes that the request in hand, or the traced step under way, allows for each value's content. */
    private int contentBudget;

    Variables(Session session) {
        this.session = session;
    }

    void forget() {
        pages.clear();
    }

    void setContentBudget(int nodes) {
        contentBudget = nodes;
    }

    private long register(Page page) {
        pages.put(++lastReference, page);
        return lastReference;
    }

    Map<String, Object> scopes(Json arguments) {
        Frame frame = session.stacks.frame(arguments);
        long locals = register((start, count) -> pageOfLocals(frame, start, count));
        long statics = register((start, count) -> named(frame, statics(frame.type()), start, count));
        return Json.object("scopes",
                List.of(Json.object("name", "Locals", "variablesReference", locals, "expensive", false),
                        Json.object("name", "Static", "variablesReference", statics, "expensive", false)));
    }

    /** For a line that a trace tells of without stopping. */
    List<Map<String, Object>> tracedLocals(Frame frame) throws Exception {
        return pageOfLocals(frame, 0, MAX_PAGE);
    }

    private List<Map<String, Object>> pageOfLocals(Frame frame, int start, int count) throws Exception {
        List<Map<String, Object>> page = named(frame, locals(frame), start, count);
        Set<String> parameters = frame.parameterNames();
        parameters.add("this");
        Scopes scopes = session.control.tracedScopes();
        for (Map<String, Object> local : page) {
            if (parameters.contains(local.get("name"))) local.put("mcpParameter", true);
            local.put("mcpScope", scopes == null ? 0 : scopes.number((String) local.get("name")));
            if (scopes != null && scopes.lost.contains(local.get("name"))) local.put("value", "<optimized out>");
        }
        return page;
    }

    private Map<String, Value> locals(Frame frame) throws Exception {
        Map<String, Value> locals = new LinkedHashMap<>();
        ObjectReference self = frame.live().thisObject();
        if (self != null) {
            locals.put("this", self);
            for (Field field : frame.type().fields()) {
                if (field.name().startsWith(Heap.CAPTURED)) {
                    locals.put(field.name().substring(Heap.CAPTURED.length()), self.getValue(field));
                }
            }
        }
        locals.putAll(frame.locals());
        Stop stop = session.control.isStopped() ? session.control.stop() : null;
        if (frame.depth() > 0 || stop != null && !frame.thread().equals(stop.thread)) return locals;
        if (session.control.tracedScopes() != null) locals.putAll(session.control.tracedScopes().ended);
        if (stop != null && stop.returned != null) locals.put("(returned)", stop.returned.returnValue());
        return locals;
    }

    private static Map<String, Value> statics(ReferenceType type) {
        Map<String, Value> statics = new LinkedHashMap<>();
        for (Field field : type.visibleFields()) {
            if (field.isStatic() && !field.isSynthetic()) statics.put(field.name(), type.getValue(field));
        }
        return statics;
    }

    Map<String, Object> children(Json arguments) throws Exception {
        Page page = pages.get(arguments.get("variablesReference").number(0));
        if (page == null) throw new Failure("That variable belongs to an earlier stop. Get the variables again.");
        int count = arguments.get("count").count();
        return Json.object("variables",
                page.read(arguments.get("start").count(), count == 0 ? MAX_PAGE : Math.min(count, MAX_PAGE)));
    }

    Map<String, Object> evaluate(Json arguments) throws Exception {
        Frame frame = session.stacks.frame(arguments);
        Object value = new Evaluator(frame).evaluate(arguments.get("expression").text(""));
        Map<String, Object> result = describe(frame, null, value);
        Object preview = result.remove("value");
        boolean whole = arguments.get("context").text("").equals("clipboard");
        result.put("result", whole ? new Preview(frame).whole(value) : preview);
        return result;
    }

    private List<Map<String, Object>> named(Frame frame, Map<String, Value> values, int start, int count) {
        List<Map<String, Object>> listed = new ArrayList<>();
        int index = 0;
        for (Map.Entry<String, Value> entry : values.entrySet()) {
            if (index++ >= start && listed.size() < count) {
                listed.add(describe(frame, entry.getKey(), Heap.local(entry.getValue())));
            }
        }
        return listed;
    }

    private List<Map<String, Object>> indexed(Frame frame, Container container, int start, int count) {
        List<Map<String, Object>> listed = new ArrayList<>();
        for (Container.Item item : container.page(start, count)) {
            String name = container.isMap() ? key(frame, item.key()) : "[" + (start + listed.size()) + "]";
            listed.add(describe(frame, name, Heap.local(item.value())));
        }
        return listed;
    }

    private static String key(Frame frame, Value key) {
        return new Preview(frame).brief(Heap.local(key));
    }

    Map<String, Object> describeResult(Frame frame, Object value) {
        return describe(frame, "(return)", value);
    }

    private Map<String, Object> describe(Frame frame, String name, Object value) {
        Map<String, Object> variable = Json.object("name", name, "value", new Preview(frame).of(value), "type",
                Types.nameOf(value), "variablesReference", 0);
        if (contentBudget > 0) variable.put("mcpContent", new Content(frame, contentBudget).of(value));
        if (!(value instanceof ObjectReference object) || Preview.isAtom(object)) return variable;
        Container container = Containers.open(object);
        int size = container != null ? container.size() : Heap.instanceFields(object).size();
        if (size == 0) return variable;
        variable.put(container != null ? "indexedVariables" : "namedVariables", size);
        // Opened again for each page, since an expression may have changed it.
        variable.put("variablesReference", register((start, count) -> {
            Container current = Containers.open(object);
            return current != null ? indexed(frame, current, start, count)
                                   : named(frame, Heap.fields(object), start, count);
        }));
        return variable;
    }
}
