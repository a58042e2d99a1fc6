// Debugs the JVMs that a launched program starts, each as a target of its own.
//
// A breakpoint where the JDK starts any process adds the debug agent to the arguments of a `java`. Unlike an
// environment variable, that prints nothing, survives a cleared environment and leaves other programs alone.
//
// This leans on the constructor of the Unix ProcessImpl: the order of its parameters, and the names argBlock and argc.
// If a JDK changed the names, each child would get a warning; if it changed the order, none would be noticed.

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ArrayType;
import com.sun.jdi.ByteValue;
import com.sun.jdi.LocalVariable;
import com.sun.jdi.Method;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StackFrame;
import com.sun.jdi.Value;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.request.ClassPrepareRequest;
import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

final class Children {
    private static final String PROCESS_CLASS = "java.lang.ProcessImpl";
    private static final int MAX_OPTIONS_FILE = 1 << 20;
    /** These two count the children of all the run's JVMs. */
    private static int debuggedNow;
    private static int debuggedSoFar;

    private final Session session;
    private final Path cwd;
    private final boolean launched;
    private final boolean hasGate;
    private final Json limits;
    private String path = System.getenv().getOrDefault("PATH", "");

    Children(Session session, Json settings) {
        this.session = session;
        cwd = Path.of(settings.get("cwd").text("."));
        for (Json pair : settings.get("env").items()) {
            if (pair.texts().get(0).equals("PATH")) path = pair.texts().get(1);
        }
        hasGate = settings.get("hasGate").flag(false);
        limits = settings.get("limits");
        launched = settings.get("command").present();
        if (!launched) return;
        ClassPrepareRequest request = session.requests.createClassPrepareRequest();
        request.addClassFilter(PROCESS_CLASS);
        session.enable(request);
    }

    void prepared(ReferenceType type) {
        if (!launched || !type.name().equals(PROCESS_CLASS)) return;
        if (File.separatorChar == '\\') {
            Main.root.event("mcpUndebugged", "reason", "on Windows, the children of a JVM are not followed.");
            return;
        }
        for (Method constructor : type.methodsByName("<init>")) {
            if (!constructor.signature().startsWith("([B[BI[BI[B")) continue;
            var request = session.requests.createBreakpointRequest(constructor.location());
            request.putProperty(Children.class, this);
            session.enable(request);
        }
    }

    boolean owns(BreakpointEvent event) {
        return event.request() != null && event.request().getProperty(Children.class) != null;
    }

    /** The constructor takes the program, its arguments, their count, the environment, its count and the folder. */
    void starting(BreakpointEvent event) {
        try {
            StackFrame frame = event.thread().frame(0);
            List<Value> given = frame.getArgumentValues();
            String program = readable(text(given.get(0)));
            Path folder = cwd.resolve(readable(text(given.get(5))));
            if (!new File(program).getName().equals("java")) {
                String reason = "The program started " + program + ", and any JVM behind that ran unseen. On Linux, "
                        + "put `env` before the command to debug those too.";
                if (!hasGate) Main.root.event("mcpBlind", "reason", reason);
                return;
            }
            List<String> words = new ArrayList<>(List.of(text(given.get(1)).split("\0", -1)));
            // Each word ends in a zero, so the last piece is none.
            words.remove(words.size() - 1);
            if (words.removeAll(Listener.ISSUED)) setArguments(frame, words);
            if (!hasAgentLibrary(program, folder)) throw new Failure(program + " has no lib/libjdwp beside it.");
            if (namesAgent(text(given.get(3))) || hasOwnAgent(words, folder)) {
                throw new Failure("it has a debug agent of its own. Use attach_to_process in another session.");
            }
            countStart(limits);
            Listener listener = new Listener();
            new Thread(() -> serve(listener), "child").start();
            words.add(0, listener.option);
            setArguments(frame, words);
        } catch (Exception cause) {
            reportUndebugged(cause);
        }
    }

    private static void serve(Listener listener) {
        try {
            new Main(listener.accept()).run();
        } catch (SocketTimeoutException neverStarted) {
            // The launcher has refused its arguments, and told the parent so.
        } catch (IOException | InterruptedException | RuntimeException cause) {
            reportUndebugged(cause);
        } finally {
            countEnd();
        }
    }

    private static synchronized void countStart(Json limits) {
        int atOnce = limits.get("childrenAtOnce").count();
        int inAll = limits.get("childrenInAll").count();
        if (debuggedNow >= atOnce) throw new Failure(atOnce + " children are being debugged already.");
        if (debuggedSoFar >= inAll) throw new Failure("only a run's first " + inAll + " children are debugged.");
        debuggedNow++;
        debuggedSoFar++;
    }

    private static synchronized void countEnd() {
        debuggedNow--;
    }

    private static void reportUndebugged(Exception cause) {
        Main.root.event("mcpUndebugged", "reason", Failure.describe(cause));
    }

    /** A runtime without it would refuse to start. */
    private boolean hasAgentLibrary(String program, Path folder) throws IOException {
        boolean hasFolder = new File(program).getParent() != null;
        for (String entry : hasFolder ? new String[] {""} : path.split(File.pathSeparator)) {
            Path file = folder.resolve(entry).resolve(program);
            if (!Files.isExecutable(file)) continue;
            Path libraries = file.toRealPath().getParent().resolveSibling("lib");
            return Files.exists(libraries.resolve(System.mapLibraryName("jdwp")));
        }
        return false;
    }

    private static boolean hasOwnAgent(List<String> words, Path folder) throws IOException {
        for (String word : words) {
            if (namesAgent(word)) return true;
            String name = word.replaceFirst("^(@|-XX:VMOptionsFile=)", "");
            if (name.equals(word) || !Files.isRegularFile(folder.resolve(readable(name)))) continue;
            try (InputStream file = Files.newInputStream(folder.resolve(readable(name)))) {
                if (namesAgent(new String(file.readNBytes(MAX_OPTIONS_FILE), ISO_8859_1))) return true;
            }
        }
        return false;
    }

    private static boolean namesAgent(String text) {
        return text.contains("-agentlib:jdwp") || text.contains("-Xrunjdwp") || text.contains("libjdwp");
    }

    private void setArguments(StackFrame frame, List<String> words) throws Exception {
        LocalVariable block = frame.visibleVariableByName("argBlock");
        LocalVariable count = frame.visibleVariableByName("argc");
        if (block == null || count == null) throw new Failure("this JDK starts processes in an unknown way.");
        List<Value> bytes = new ArrayList<>();
        for (String word : words) {
            for (byte each : (word + "\0").getBytes(ISO_8859_1)) bytes.add(session.vm.mirrorOf(each));
        }
        ArrayReference array = session.invoker.pin(((ArrayType) block.type()).newInstance(bytes.size()));
        if (!bytes.isEmpty()) array.setValues(bytes);
        frame.setValue(block, array);
        frame.setValue(count, session.vm.mirrorOf(words.size()));
    }

    /** One character for each byte, so that what is written back is unchanged in any encoding. */
    private static String text(Value bytes) {
        StringBuilder text = new StringBuilder();
        if (bytes instanceof ArrayReference array && array.length() > 0) {
            for (Value each : array.getValues()) text.append((char) (((ByteValue) each).value() & 0xff));
        }
        return text.toString();
    }

    private static String readable(String bytes) {
        return new String(bytes.replace("\0", "").getBytes(ISO_8859_1), UTF_8);
    }
}
