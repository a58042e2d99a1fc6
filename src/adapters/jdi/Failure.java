// A failure that is worded for the user.

import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.ObjectCollectedException;
import com.sun.jdi.VMDisconnectedException;

final class Failure extends RuntimeException {
    private static final long serialVersionUID = 1;

    Failure(String message) {
        super(message, null, false, false);
    }

    static String describe(Throwable cause) {
        if (cause instanceof Failure) return cause.getMessage();
        if (cause instanceof VMDisconnectedException) return "The program has ended.";
        if (cause instanceof ObjectCollectedException) return "The object has been garbage collected.";
        if (cause instanceof IncompatibleThreadStateException) return "That thread is running. Pause it first.";
        return cause.toString();
    }
}
