// Follows one call of an evaluation. The server sees no stop, so the line of each is told in its place.

import com.sun.jdi.Method;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.VMDisconnectedException;
import com.sun.jdi.event.Event;
import com.sun.jdi.event.EventSet;
import com.sun.jdi.event.MethodEntryEvent;
import com.sun.jdi.request.MethodEntryRequest;

final class TracedEvaluation {
    private final Session session;
    private final ThreadReference thread;
    private final boolean justMyCode;
    private final Json asked;
    private final String function;
    /** When following must end, by {@link System#nanoTime}, so that the call can still return in time. */
    private final long end;
    private final MethodEntryRequest entries;
    /** How many calls of the function are still to come, up to the one to follow. */
    private long callsToCome;
    /** Null before and after the call. */
    private Trace trace;

    TracedEvaluation(Session session, Json arguments, boolean justMyCode) throws Exception {
        this.session = session;
        this.justMyCode = justMyCode;
        thread = session.stacks.frame(arguments).thread();
        asked = arguments.get("mcpFollow");
        function = asked.get("function").present() ? asked.get("function").text("")
                                                   : outermostCallee(arguments.get("expression").text(""));
        end = System.nanoTime() + arguments.get("mcpTimeoutMs").number(0) / 2 * 1_000_000;
        callsToCome = asked.get("call").number(1);
        // A breakpoint would miss a class that the evaluation is the first to load.
        entries = session.requests.createMethodEntryRequest();
        entries.addThreadFilter(thread);
        for (String prefix : Sources.JDK) entries.addClassExclusionFilter(prefix + "*");
        session.enable(entries);
    }

    /** The name before the brackets that end the expression. */
    private static String outermostCallee(String expression) {
        String code = expression.replaceAll("\"(\\\\.|[^\"\\\\])*+\"|'(\\\\.|[^'\\\\])*+'", "0").strip();
        int at = code.length();
        int depth = 0;
        while (at > 0 && (depth > 0 || at == code.length())) {
            char character = code.charAt(--at);
            depth += character == ')' ? 1 : character == '(' ? -1 : 0;
        }
        String[] words = code.substring(0, at).split("[^\\p{javaJavaIdentifierPart}]+", -1);
        String name = words[words.length - 1];
        if (!code.endsWith(")") || name.isEmpty()) {
            throw new Failure("The expression is no call by name, so give `function`.");
        }
        return words.length > 1 && words[words.length - 2].equals("new") ? name + ".<init>" : name;
    }

    /** Null unless the call is being followed. */
    Trace trace() {
        return trace;
    }

    /** Takes in events of the evaluating thread, which then goes on. */
    void accept(EventSet events) {
        try {
            Stop stop = trace == null ? beginIfDue(events) : trace.judge(events);
            while (stop != null && !trace.isOver()) {
                trace.tellLine(new Frame(session, thread, stop.hiddenFrames));
                stop = trace.step(asked.get("levels").count(), asked.get("budget").count());
            }
            if (trace != null && trace.isOver()) {
                endTrace();
            } else if (trace != null && trace.isFull()) {
                lose("An expression's trace has room for only a few thousand lines. Trace a command instead.");
            } else if (System.nanoTime() - end > 0) {
                lose("Time ran out. Raise `waitMs`.");
            }
        } catch (VMDisconnectedException ended) {
            throw ended;
        } catch (Exception fault) {
            lose(Failure.describe(fault));
        }
    }

    private Stop beginIfDue(EventSet events) throws Exception {
        for (Event event : events) {
            if (event instanceof MethodEntryEvent entry && event.request() == entries && isWanted(entry.method())
                    && --callsToCome == 0) {
                entries.disable();
                session.variables.setContentBudget(asked.get("budget").count());
                trace = new Trace(session, thread, justMyCode);
                trace.tell("entered", null, null);
                return new Stop(thread, "step");
            }
        }
        return null;
    }

    private boolean isWanted(Method method) {
        String whole = "." + method.declaringType().name().replace('$', '.') + "." + method.name();
        if (!whole.endsWith("." + function.replace('$', '.')) || method.isBridge() || method.isNative()) return false;
        SourceFile source = session.sources.find(method.declaringType());
        return source != null && (!asked.get("file").present() || source.path().endsWith(asked.get("file").text("")));
    }

    private void lose(String reason) {
        if (trace != null || entries.isEnabled()) session.wire.event("mcpTrace", "kind", "lost", "reason", reason);
        entries.disable();
        endTrace();
    }

    private void endTrace() {
        if (trace != null) trace.cancel();
        trace = null;
    }

    void close() {
        endTrace();
        session.requests.deleteEventRequest(entries);
    }
}
