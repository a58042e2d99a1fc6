// A reason for one thread to stop the program.

import com.sun.jdi.ObjectReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.event.MethodExitEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

final class Stop {
    final ThreadReference thread;
    final String reason;
    /** The breakpoints that asked for it. */
    final List<Breakpoint> hit = new ArrayList<>();
    boolean threadOnly;
    ObjectReference exception;
    /** That of the exception. */
    String message;
    /** As {@link Related} describes them. */
    Map<String, Object> cause;
    List<Object> members;
    /** The name of the test that it fails. */
    String test;
    /** The return from the call that a step has left. */
    MethodExitEvent returned;
    String description;
    /** In a trace: the callees above the followed frame, which an exception is about to leave with it. */
    int hiddenFrames;

    Stop(ThreadReference thread, String reason) {
        this.thread = thread;
        this.reason = reason;
    }

    /** Whether its breakpoints were all removed while it waited for its turn. */
    boolean isWithdrawn() {
        for (Breakpoint breakpoint : hit) {
            if (!breakpoint.removed) return false;
        }
        return !hit.isEmpty();
    }
}
