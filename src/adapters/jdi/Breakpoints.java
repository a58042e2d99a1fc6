// Keeps the wanted breakpoints, and offers them each class as it is prepared.

import com.sun.jdi.ArrayType;
import com.sun.jdi.Method;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.request.BreakpointRequest;
import com.sun.jdi.request.ClassPrepareRequest;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;

final class Breakpoints {
    private static final String FUNCTIONS = "";

    private final Session session;
    /** By file, then by place and key, so that a breakpoint that is sent again keeps its id. */
    private final Map<String, Map<String, Breakpoint>> groups = new HashMap<>();
    /** The passes that have counted, by the rule's key, which outlives a move to another line. */
    private final Map<Long, Long> counts = new HashMap<>();
    private final Set<String> awaited = new HashSet<>();
    private final List<BreakpointRequest> entries = new ArrayList<>();
    private boolean wantsEntry;
    private int lastId;

    Breakpoints(Session session, boolean stopOnEntry) {
        this.session = session;
        wantsEntry = stopOnEntry;
        ClassPrepareRequest request = session.requests.createClassPrepareRequest();
        for (String prefix : Sources.JDK) request.addClassExclusionFilter(prefix + "*");
        session.enable(request);
    }

    /** Whether a user who writes {@code given} means the class. The JDK's classes need their full names. */
    static boolean names(String given, String className) {
        String dotted = className.replace('$', '.');
        String wanted = given.replace('$', '.');
        return dotted.equals(wanted) || dotted.endsWith("." + wanted) && !Sources.isJdk(className);
    }

    /** Counts a pass, and returns its number. */
    long count(long key) {
        long count = counts.getOrDefault(key, 0L) + 1;
        counts.put(key, count);
        return count;
    }

    Map<String, Object> setLines(Json arguments) throws IOException {
        String path = arguments.get("source").get("path").text("");
        boolean isFile = Path.of(path).isAbsolute() && arguments.get("breakpoints").items().size() > 0;
        SourceFile file = isFile ? session.sources.adopt(Path.of(path)) : null;
        String className = (path.endsWith(".java") ? path.substring(0, path.length() - 5) : path).replace('/', '.');
        if (!isFile) await(className);
        return replace(path, arguments, wanted -> new LineBreakpoint(session, ++lastId, wanted, file, className));
    }

    Map<String, Object> setFunctions(Json arguments) {
        return replace(FUNCTIONS, arguments, wanted -> {
            FunctionBreakpoint breakpoint = new FunctionBreakpoint(session, ++lastId, wanted);
            await(breakpoint.className);
            return breakpoint;
        });
    }

    /** The JDK's classes are announced only on request. */
    private void await(String className) {
        if (!Sources.isJdk(className) || !awaited.add(className)) return;
        ClassPrepareRequest request = session.requests.createClassPrepareRequest();
        request.addClassFilter(className + "*");
        session.enable(request);
    }

    private Map<String, Object> replace(String group, Json arguments, Function<Json, Breakpoint> create) {
        Map<String, Breakpoint> old = groups.getOrDefault(group, new HashMap<>());
        Map<String, Breakpoint> kept = new LinkedHashMap<>();
        List<Breakpoint> fresh = new ArrayList<>();
        for (Json wanted : arguments.get("breakpoints").items()) {
            String identity = wanted.get("name").text("") + wanted.get("line").count() + "#"
                    + wanted.get("mcp").get("key").number(-1);
            while (kept.containsKey(identity)) identity += "+";
            Breakpoint breakpoint = old.remove(identity);
            if (breakpoint == null) {
                breakpoint = create.apply(wanted);
                fresh.add(breakpoint);
            }
            breakpoint.wanted = wanted;
            kept.put(identity, breakpoint);
        }
        for (Breakpoint gone : old.values()) {
            gone.removed = true;
            gone.unplant();
        }
        groups.put(group, kept);
        plantInLoaded(fresh);
        List<Object> statuses = new ArrayList<>();
        for (Breakpoint breakpoint : kept.values()) statuses.add(breakpoint.status());
        return Json.object("breakpoints", statuses);
    }

    private void plantInLoaded(List<Breakpoint> breakpoints) {
        if (breakpoints.isEmpty()) return;
        for (ReferenceType type : session.vm.allClasses()) {
            if (type instanceof ArrayType || !type.isPrepared()) continue;
            for (Breakpoint breakpoint : breakpoints) breakpoint.offer(type);
        }
    }

    void prepared(ReferenceType type) {
        for (Breakpoint breakpoint : all()) {
            boolean wasPlanted = breakpoint.isPlanted();
            Breakpoint.Unbound unbound = breakpoint.unbound;
            breakpoint.offer(type);
            if (!wasPlanted && (breakpoint.isPlanted() || !unbound.equals(breakpoint.unbound))) announce(breakpoint);
        }
        if (!wantsEntry || Sources.isJdk(type.name())) return;
        for (Method method : type.methods()) {
            if (method.name().equals("main") && method.location() != null) {
                entries.add(session.enable(session.requests.createBreakpointRequest(method.location())));
            }
        }
    }

    /** The JVM drops the breakpoints of a class that is redefined, so all are taken out before that. */
    void unplantAll() {
        for (Breakpoint breakpoint : all()) breakpoint.unplant();
    }

    /** Returns how many are now planted in the classes with these names. */
    int replantAll(List<String> redefined) {
        plantInLoaded(all());
        int replanted = 0;
        for (Breakpoint breakpoint : all()) {
            announce(breakpoint);
            if (breakpoint.isPlantedInAny(redefined)) replanted++;
        }
        return replanted;
    }

    /** Adds one event's part to {@code stop}, which is null while nothing has asked for one. */
    Stop judge(BreakpointEvent event, Stop stop) {
        if (entries.contains(event.request())) {
            session.requests.deleteEventRequests(entries);
            entries.clear();
            wantsEntry = false;
            return stop != null ? stop : new Stop(event.thread(), "entry");
        }
        // An event may outlive its request.
        if (event.request() == null || !(event.request().getProperty(Breakpoint.class) instanceof Breakpoint hit)
                || hit.removed || !hit.passes(event) || !hit.stops(event.thread())) {
            return stop;
        }
        if (stop == null || stop.hit.isEmpty()) {
            stop = new Stop(event.thread(), hit.reason());
            stop.threadOnly = true;
        }
        stop.threadOnly &= hit.wanted.get("mcp").get("threadOnly").flag(false);
        stop.hit.add(hit);
        return stop;
    }

    private void announce(Breakpoint breakpoint) {
        session.wire.event("breakpoint", "reason", "changed", "breakpoint", breakpoint.status());
    }

    private List<Breakpoint> all() {
        List<Breakpoint> all = new ArrayList<>();
        for (Map<String, Breakpoint> group : groups.values()) all.addAll(group.values());
        return all;
    }
}
