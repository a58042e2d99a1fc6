// Which lines and branches of the user's functions have run.
//
// A method's first call stops once, to have a breakpoint set on each of its places. Those suspend nothing, and the JVM
// removes each as it fires. They are set again for each test that the budget allows.
//
// The JVM interprets a method while any of its breakpoints is left, which is many times slower. So a long test is
// looked at now and then, and a method in which it is found twice loses the rest of its breakpoints.

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectCollectedException;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.event.Event;
import com.sun.jdi.request.BreakpointRequest;
import com.sun.jdi.request.EventRequest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

final class Coverage {
    /** Before the first look at a test, and between two that find nothing. Each find brings the next one sooner. */
    private static final long LONGEST_GAP_NANOS = 500_000_000;
    private static final long SHORTEST_GAP_NANOS = 10_000_000;

    private final Session session;
    private final Functions functions;
    private final long budgetNanos;
    private final List<EventRequest> requests = new ArrayList<>();
    private final Map<Method, List<EventRequest>> placesOf = new HashMap<>();
    /** Those that have fired, or were given up. */
    private final Set<EventRequest> fired = new LinkedHashSet<>();
    private final Set<Method> foundRunning = new HashSet<>();
    private long gapNanos = LONGEST_GAP_NANOS;
    private long lookedAt = System.nanoTime();
    private List<Object> ran = new ArrayList<>();
    private long spentNanos;
    private int testsSinceSample;
    private int lastId;

    Coverage(Session session, Functions functions, long budgetNanos) {
        this.session = session;
        this.functions = functions;
        this.budgetNanos = budgetNanos;
    }

    void add(ReferenceType type) {
        for (Functions.Function function : functions.of(type)) {
            if (function.isTest()) continue;
            for (Method body : function.bodies()) session.enable(request(body.location(), function));
        }
    }

    void cancel() {
        session.requests.deleteEventRequests(requests);
    }

    /** The JVM may have ended by the time that a place's event is read, so that asks it nothing. */
    void notice(Event event) {
        EventRequest request = event.request();
        Object meaning = request == null ? null : request.getProperty(this);
        if (meaning instanceof Integer) {
            ran.add(meaning);
            fired.add(request);
        } else if (meaning instanceof Functions.Function function && request.isEnabled()) {
            long began = System.nanoTime();
            setPlaces(function, ((BreakpointRequest) request).location().method());
            request.disable();
            spentNanos += System.nanoTime() - began;
        }
    }

    /** The places that have run since the last call. */
    List<Object> take() {
        List<Object> taken = ran;
        ran = new ArrayList<>();
        return taken;
    }

    /** Whether the next test is to be recorded. Each time that half of the budget goes, a quarter as many are. */
    boolean samples() {
        long shares = budgetNanos / Math.max(1, budgetNanos - spentNanos);
        if (spentNanos >= budgetNanos || ++testsSinceSample < Math.pow(Long.highestOneBit(shares), 2)) return false;
        testsSinceSample = 0;
        return true;
    }

    /** Has each place be told again when it next runs. */
    void reset() {
        long began = System.nanoTime();
        for (EventRequest request : fired) {
            request.disable();
            request.enable();
        }
        fired.clear();
        foundRunning.clear();
        gapNanos = LONGEST_GAP_NANOS;
        lookedAt = System.nanoTime();
        // Firing costs the program about as much again.
        spentNanos += 2 * (System.nanoTime() - began);
    }

    long millisToNextLook() {
        return (lookedAt + gapNanos - System.nanoTime()) / 1_000_000;
    }

    /** Gives up the places of the methods that keep the program busy, and returns those methods. */
    List<Method> releaseBusyMethods() {
        List<Method> released = new ArrayList<>();
        gapNanos = Math.min(2 * gapNanos, LONGEST_GAP_NANOS);
        for (ThreadReference thread : session.vm.allThreads()) {
            Method method = runningMethod(thread);
            List<EventRequest> places = placesOf.getOrDefault(method, List.of());
            if (fired.containsAll(places)) continue;
            gapNanos = SHORTEST_GAP_NANOS;
            if (foundRunning.add(method)) continue;
            for (EventRequest place : places) {
                if (fired.add(place)) place.disable();
            }
            released.add(method);
        }
        lookedAt = System.nanoTime();
        return released;
    }

    /** Null if the thread waits, for the debugger or for anything else. */
    private static Method runningMethod(ThreadReference thread) {
        try {
            if (thread.status() != ThreadReference.THREAD_STATUS_RUNNING || thread.isSuspended()) return null;
            thread.suspend();
            try {
                if (thread.suspendCount() > 1 || thread.frameCount() == 0) return null;
                return thread.frame(0).location().method();
            } finally {
                thread.resume();
            }
        } catch (IncompatibleThreadStateException | IllegalThreadStateException | ObjectCollectedException ended) {
            return null;
        }
    }

    private void setPlaces(Functions.Function function, Method body) {
        Set<Location> locations = new LinkedHashSet<>(List.of(body.location()));
        try {
            locations.addAll(body.allLineLocations());
            Bytecode code = new Bytecode(body);
            for (int index : code.branches()) locations.add(body.locationOfCodeIndex(index));
            // The return of a void method is on its closing brace, which is nothing to show as a suspect's line.
            if (body.signature().endsWith(")V")) {
                locations.removeIf(at -> at.codeIndex() > 0 && code.isLast(at.codeIndex()));
            }
        } catch (AbsentInformationException withoutLines) {
            // The method is one place.
        }
        int functionId = functions.id(function);
        List<Object> places = new ArrayList<>();
        for (Location location : locations) {
            // A method has less than 64 KB of code.
            long key = location.codeIndex() + (function.bodies().indexOf(body) << 16);
            places.add(List.of(++lastId, functionId, Math.max(1, location.lineNumber()), key));
            BreakpointRequest request = request(location, lastId);
            placesOf.computeIfAbsent(body, absent -> new ArrayList<>()).add(request);
            request.addCountFilter(1);
            request.setSuspendPolicy(EventRequest.SUSPEND_NONE);
            if (location.codeIndex() > 0) {
                request.enable();
            } else {
                // The thread is here already.
                ran.add(lastId);
                fired.add(request);
            }
        }
        session.wire.event("mcpCode", "places", places);
    }

    private BreakpointRequest request(Location location, Object meaning) {
        BreakpointRequest request = session.requests.createBreakpointRequest(location);
        request.putProperty(this, meaning);
        requests.add(request);
        return request;
    }
}
