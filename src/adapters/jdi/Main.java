// A debug adapter for the JVM: DAP towards the server, JDI towards the program. Each JVM has an instance of this.
//
// One thread owns all of its state and takes requests and JDI events from one inbox. The reader and the event pump only
// fill that inbox, except that the reader itself disconnects, so that a stuck evaluation cannot prevent it.

import com.sun.jdi.VMDisconnectedException;
import com.sun.jdi.event.EventSet;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.TimeUnit;

final class Main {
    /** As a shell reports a process that was told to terminate. */
    private static final int TERMINATED = 143;

    private static String socket;
    /** The first JVM's connection, which lasts as long as the run. Null where all JVMs call a shared port. */
    static Wire root;

    private final Wire wire = new Wire(socket);
    /** Requests, event sets and tasks. Each event set keeps a thread suspended, which bounds their number. */
    private final BlockingDeque<Object> inbox = new LinkedBlockingDeque<>();
    private volatile Listener.Jvm jvm;
    private volatile boolean launched;
    private volatile boolean released;
    private Session session;

    /** {@code jvm} is null for the first, which the server has yet to name. */
    Main(Listener.Jvm jvm) throws IOException {
        this.jvm = jvm;
    }

    public static void main(String[] arguments) throws IOException, InterruptedException {
        socket = arguments[0];
        if (arguments.length > 1) {
            new Listener().serveAll();
            return;
        }
        Main main = new Main(null);
        root = main.wire;
        main.run();
    }

    /** Serves the JVM until the server lets go of it. */
    void run() throws IOException, InterruptedException {
        new Thread(this::read, "reader").start();
        try (wire.output) {
            serve();
        } catch (Error fatal) {
            fatal.printStackTrace();
            Runtime.getRuntime().halt(1);
        }
    }

    private void read() {
        try {
            for (Json message = wire.read(); message != null; message = wire.read()) {
                if (message.get("command").text("").equals("disconnect")) {
                    release(message.get("arguments").get("terminateDebuggee").flag(launched));
                    wire.respond(message, null, null);
                    return;
                }
                inbox.add(message);
            }
            release(launched);
        } catch (IOException | RuntimeException broken) {
            broken.printStackTrace();
            release(launched);
        } finally {
            if (wire == root) Runtime.getRuntime().halt(0);
            released = true;
            inbox.add(this);
        }
    }

    private void release(boolean terminate) {
        try {
            if (jvm == null) return;
            if (terminate) jvm.vm().exit(TERMINATED);
            else jvm.vm().dispose();
        } catch (VMDisconnectedException ended) {
            // Nothing is left to release.
        }
    }

    private void pump() {
        try {
            while (true) inbox.add(jvm.vm().eventQueue().remove());
        } catch (VMDisconnectedException | InterruptedException ended) {
            inbox.add((Runnable) this::end);
        }
    }

    private void end() {
        try {
            session.observer.flush();
        } finally {
            wire.event("terminated");
        }
    }

    private void serve() throws InterruptedException {
        while (!released) {
            try {
                long timeout = session == null ? Long.MAX_VALUE : session.advance();
                Object message = inbox.poll(timeout, TimeUnit.MILLISECONDS);
                if (message instanceof Json request) answer(request);
                else if (message instanceof EventSet events) session.control.accept(events);
                else if (message instanceof Runnable task) task.run();
            } catch (VMDisconnectedException ended) {
                // The pump reports the end.
            } catch (RuntimeException fault) {
                fault.printStackTrace();
            }
        }
    }

    private void answer(Json request) {
        try {
            wire.respond(request, dispatch(request.get("command").text(""), request.get("arguments")), null);
        } catch (Exception | StackOverflowError cause) {
            wire.respond(request, null, Failure.describe(cause));
        }
    }

    private Map<String, Object> dispatch(String command, Json arguments) throws Exception {
        if (command.equals("initialize")) return capabilities();
        if (session != null) return session.answer(command, arguments);
        launched = command.equals("launch");
        if (!launched && !command.equals("attach")) throw new Failure("Launch or attach before " + command + ".");
        if (jvm == null) jvm = launched ? Connection.launch(arguments) : Connection.attach(arguments);
        long pid = jvm.identify(wire);
        if (pid > 0) wire.event("process", "name", "java", "systemProcessId", pid);
        session = new Session(jvm.vm(), wire, inbox, arguments);
        new Thread(this::pump, "events").start();
        wire.event("initialized");
        return null;
    }

    private static Map<String, Object> capabilities() {
        Map<String, Object> capabilities = Json.object("exceptionBreakpointFilters",
                List.of(Json.object("filter", "uncaught", "label", "Uncaught exceptions"),
                        Json.object("filter", "all", "label", "All exceptions")));
        for (String feature : List.of("ConfigurationDoneRequest", "FunctionBreakpoints", "ConditionalBreakpoints",
                     "DataBreakpoints", "ExceptionInfoRequest", "ClipboardContext", "DelayedStackTraceLoading",
                     "McpRedefine")) {
            capabilities.put("supports" + feature, true);
        }
        capabilities.put("supportTerminateDebuggee", true);
        return capabilities;
    }
}
