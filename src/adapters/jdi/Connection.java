// Gets a JDWP connection, to a program that the server starts for us or to one that already runs.

import com.sun.jdi.Bootstrap;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.connect.Connector;
import com.sun.jdi.connect.IllegalConnectorArgumentsException;
import com.sun.tools.attach.VirtualMachineDescriptor;
import java.io.IOException;
import java.util.List;
import java.util.Map;

final class Connection {
    private Connection() {}

    static Listener.Jvm launch(Json launch) throws IOException, InterruptedException {
        List<String> words = launch.get("command").texts();
        if (launch.get("compile").present()) words.add(SourceProgram.compile(launch.get("compile")));
        words.addAll(launch.get("args").texts());
        Listener listener = new Listener();
        words.add(1, listener.option);
        Map<String, Object> env = Json.object();
        for (Json pair : launch.get("env").items()) env.put(pair.texts().get(0), pair.texts().get(1));
        Main.root.ask("runInTerminal", "args", words, "cwd", launch.get("cwd").text("."), "env", env);
        return listener.accept();
    }

    static Listener.Jvm attach(Json attach) throws IllegalConnectorArgumentsException, InterruptedException {
        long timeout = attach.get("timeout").number(Listener.START_MILLIS);
        long deadline = System.nanoTime() + timeout * 1_000_000;
        boolean byId = attach.get("processId").present();
        long id = attach.get(byId ? "processId" : "port").number(0);
        if (byId) checkIsJvm(id);
        String host = attach.get("host").text(Listener.LOOPBACK);
        AttachingConnector connector = (AttachingConnector) connector(byId ? "ProcessAttach" : "SocketAttach");
        Map<String, Connector.Argument> settings = byId
                ? settings(connector, "pid", id, "timeout", timeout)
                : settings(connector, "hostname", host, "port", id, "timeout", timeout);
        while (true) {
            try {
                return new Listener.Jvm(connector.attach(settings), 0, null);
            } catch (IOException cause) {
                // A build tool may still be on its way to opening the port.
                if (!(cause instanceof java.net.ConnectException) || System.nanoTime() > deadline) {
                    throw new Failure("Cannot attach to " + (byId ? "process " : host + ":") + id + ": "
                            + cause.getMessage() + ". The JVM must have no other debugger, and be started with "
                            + "-agentlib:jdwp=transport=dt_socket,server=y,suspend=n,address=127.0.0.1:PORT");
                }
                Thread.sleep(100);
            }
        }
    }

    /** The JDK starts an attach by sending SIGQUIT, which ends a process that is no JVM. */
    private static void checkIsJvm(long pid) {
        for (VirtualMachineDescriptor running : com.sun.tools.attach.VirtualMachine.list()) {
            if (running.id().equals(Long.toString(pid))) return;
        }
        throw new Failure("Process " + pid + " is not a JVM that jps lists. Check the id, or attach by port.");
    }

    private static Connector connector(String name) {
        for (Connector connector : Bootstrap.virtualMachineManager().allConnectors()) {
            if (connector.name().equals("com.sun.jdi." + name)) return connector;
        }
        throw new Failure("This JDK has no " + name + " connector. Point JAVA_HOME at a full JDK.");
    }

    private static Map<String, Connector.Argument> settings(Connector connector, Object... pairs) {
        Map<String, Connector.Argument> settings = connector.defaultArguments();
        for (int i = 0; i < pairs.length; i += 2) settings.get((String) pairs[i]).setValue(pairs[i + 1].toString());
        return settings;
    }
}
