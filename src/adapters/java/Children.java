// Debugs the JVMs that a launched program starts, each as a target of its own.
//
// A breakpoint where the JDK starts any process adds the debug agent to the arguments of a `java`. Unlike an
// environment variable, that prints nothing, survives a cleared environment and leaves other programs alone.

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
import java.io.IOException;
import java.io.InputStream;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;

final class Children {
    private static final String STARTER = "java.lang.ProcessImpl";
    private static final int MAX_AT_ONCE = 32;
    private static final int MAX_OPTIONS_FILE = 1 << 20;
    private static final Semaphore PLACES = new Semaphore(MAX_AT_ONCE);

    private final Session session;
    private final Path cwd;
    private final boolean launched;
    private String path = System.getenv().getOrDefault("PATH", "");

    Children(Session session, Json settings) {
        this.session = session;
        cwd = Path.of(settings.get("cwd").text("."));
        for (Json pair : settings.get("env").items()) {
            if (pair.texts().get(0).equals("PATH")) path = pair.texts().get(1);
        }
        launched = settings.get("command").present();
        if (!launched) return;
        ClassPrepareRequest request = session.requests.createClassPrepareRequest();
        request.addClassFilter(STARTER);
        session.enable(request);
    }

    void prepared(ReferenceType type) {
        if (!launched || !type.name().equals(STARTER)) return;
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
            if (!program.equals("java") && !program.endsWith("/java")) return;
            List<String> words = new ArrayList<>(List.of(text(given.get(1)).split("\0", -1)));
            // Each word ends in a zero, so the last piece is none.
            words.remove(words.size() - 1);
            if (words.removeAll(Listener.ISSUED)) setArguments(frame, words);
            if (!hasAgentLibrary(program, folder)) throw new Failure(program + " has no lib/libjdwp beside it.");
            if (namesAgent(text(given.get(3))) || hasOwnAgent(words, folder)) {
                throw new Failure("it has a debug agent of its own. Use attach_to_process in another session.");
            }
            if (!PLACES.tryAcquire()) throw new Failure(MAX_AT_ONCE + " are being debugged already.");
            Listener listener = new Listener();
            new Thread(() -> serve(listener), "child").start();
            words.add(0, listener.option);
            setArguments(frame, words);
        } catch (Exception cause) {
            warn(cause);
        }
    }

    private static void serve(Listener listener) {
        try {
            new Main(listener.accept()).run();
        } catch (SocketTimeoutException neverStarted) {
            // The launcher has refused its arguments, and told the parent so.
        } catch (IOException | InterruptedException | RuntimeException cause) {
            warn(cause);
        } finally {
            PLACES.release();
        }
    }

    private static void warn(Exception cause) {
        String words = "A child process is not being debugged: " + Failure.describe(cause);
        Main.root.event("output", "category", "important", "output", words);
    }

    /** A runtime without it would refuse to start. */
    private boolean hasAgentLibrary(String program, Path folder) throws IOException {
        for (String entry : program.contains("/") ? new String[] {""} : path.split(":")) {
            Path file = folder.resolve(entry).resolve(program);
            if (!Files.isExecutable(file)) continue;
            return Files.exists(file.toRealPath().resolveSibling("../lib/" + System.mapLibraryName("jdwp")));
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
