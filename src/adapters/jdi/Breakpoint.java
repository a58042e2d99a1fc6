// What line and function breakpoints share: where they are planted, and the rule that decides each hit.

import com.sun.jdi.Location;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.request.BreakpointRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

abstract class Breakpoint {
    /** Why a breakpoint is not planted. {@code fact} is what that proves, or null. */
    record Unbound(String fact, String message) {}

    final int id;
    final Session session;
    boolean removed;
    /** The latest form of the breakpoint as the server sent it. */
    Json wanted;
    Unbound unbound;

    private final Map<Location, BreakpointRequest> planted = new HashMap<>();
    private final Set<String> told = new HashSet<>();
    private Location bound;

    Breakpoint(Session session, int id, Json wanted) {
        this.session = session;
        this.id = id;
        this.wanted = wanted;
    }

    /** The reason for a stop here. */
    abstract String reason();

    /** Plants the breakpoint in a prepared class, if it belongs there. */
    abstract void offer(ReferenceType type);

    /** Whether the event is a pass of the place that the user means. */
    boolean passes(BreakpointEvent event) {
        return true;
    }

    boolean isPlanted() {
        return bound != null;
    }

    boolean isPlantedInAny(List<String> classNames) {
        for (Location location : planted.keySet()) {
            if (classNames.contains(location.declaringType().name())) return true;
        }
        return false;
    }

    void bind(Location location) {
        plant(location);
        if (bound == null) bound = location;
        if (!Sources.isJdk(location.declaringType().name())) session.sources.claim(location.declaringType());
        tell("loaded", null);
    }

    void plant(Location location) {
        if (planted.containsKey(location)) return;
        BreakpointRequest request = session.requests.createBreakpointRequest(location);
        request.putProperty(Breakpoint.class, this);
        planted.put(location, session.enable(request));
    }

    void unplant() {
        session.requests.deleteEventRequests(new ArrayList<>(planted.values()));
        planted.clear();
        bound = null;
    }

    Map<String, Object> status() {
        if (bound == null) {
            return Json.object("id", id, "verified", false, "message", unbound.message(), "mcpFact", unbound.fact());
        }
        return Json.object("id", id, "verified", true, "line", bound.lineNumber() > 0 ? bound.lineNumber() : null,
                "source", session.stacks.source(bound.declaringType()));
    }

    private void tell(String fact, String error) {
        Json key = wanted.get("mcp").get("key");
        if (key.present() && told.add(fact)) {
            session.wire.event("mcpFact", "key", key.number(0), "fact", fact, "error", error);
        }
    }

    /** Applies the rule to one pass, and says whether it stops the program. */
    boolean stops(ThreadReference thread) {
        if (!session.observer.isInScope(thread)) return false;
        Json rule = wanted.get("mcp");
        tell("reached", null);
        Frame frame = new Frame(session, thread, 0);
        String condition = rule.get("condition").text(wanted.get("condition").text(null));
        try {
            if (condition != null && !Operators.truth(new Evaluator(frame).evaluate(condition))) return false;
        } catch (Exception cause) {
            tell("conditionError", Failure.describe(cause));
            // Without a rule there is no other way to make the fault known than to stop.
            return !rule.present();
        }
        long count = session.breakpoints.count(rule.get("key").number(-id));
        Json hits = rule.get("hitCondition");
        if (count != hits.get("only").number(count) || count < hits.get("from").number(0)
                || count % Math.max(1, hits.get("every").number(1)) != 0) {
            return false;
        }
        if (!rule.get("record").present()) return true;
        List<Object> values = new ArrayList<>();
        for (String expression : rule.get("record").texts()) {
            try {
                values.add(Json.object("value", new Preview(frame).of(new Evaluator(frame).evaluate(expression))));
            } catch (Exception cause) {
                values.add(Json.object("error", Failure.describe(cause)));
            }
        }
        session.wire.event("mcpRecord", "key", rule.get("key").number(0), "values", values);
        return false;
    }
}
