// Tells a call of a method from a loop that comes back to its first instruction, since a breakpoint there sees both.

import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.event.BreakpointEvent;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

final class Entries {
    private final Set<Location> jumps = new HashSet<>();
    /** Threads that are about to come to the first instruction by a loop, not by a call. */
    private final Set<ThreadReference> looping = new HashSet<>();

    /** Where breakpoints are needed to see the method's calls. */
    Set<Location> watch(Method method) {
        Set<Location> locations = new LinkedHashSet<>(List.of(method.location()));
        Bytecode code = new Bytecode(method);
        for (int jump : code.jumpsToStart()) {
            jumps.add(method.locationOfCodeIndex(jump));
            locations.add(method.locationOfCodeIndex(jump));
            // Passing the instruction after it shows that the jump was not taken.
            if (code.next(jump) < code.length()) locations.add(method.locationOfCodeIndex(code.next(jump)));
        }
        return locations;
    }

    /** Must be given every event of those breakpoints. */
    boolean isCall(BreakpointEvent event) {
        if (jumps.contains(event.location())) {
            looping.add(event.thread());
            return false;
        }
        return !looping.remove(event.thread()) && event.location().codeIndex() == 0;
    }
}
