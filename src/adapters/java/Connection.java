// Gets a JDWP connection, to a program that the server starts for us or to one that already runs.

import com.sun.jdi.Bootstrap;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.connect.AttachingConnector;
import com.sun.jdi.connect.Connector;
import com.sun.jdi.connect.IllegalConnectorArgumentsException;
import com.sun.jdi.connect.ListeningConnector;
import com.sun.tools.attach.VirtualMachineDescriptor;
import java.io.IOException;
import java.util.List;
import java.util.Map;

final class Connection {
    private static final String LOOPBACK = "127.0.0.1";
    private static final int START_MILLIS = 120_000;

    private Connection() {}

    /** We listen and the program dials in, so no port is raced for and the program listens on none. */
    static VirtualMachine launch(Json launch, Wire wire) throws IOException, IllegalConnectorArgumentsException {
        List<String> words = launch.get("command").texts();
        if (launch.get("compile").present()) words.add(SourceProgram.compile(launch.get("compile")));
        words.addAll(launch.get("args").texts());

        ListeningConnector connector = (ListeningConnector) connector("SocketListen");
        Map<String, Connector.Argument> settings =
                settings(connector, "localAddress", LOOPBACK, "port", 0, "timeout", START_MILLIS);
        String address = connector.startListening(settings);
        try {
            String port = address.substring(address.lastIndexOf(':'));
            words.add(1, "-agentlib:jdwp=transport=dt_socket,server=n,suspend=y,address=" + LOOPBACK + port);
            Map<String, Object> env = Json.object();
            for (Json pair : launch.get("env").items()) env.put(pair.texts().get(0), pair.texts().get(1));
            wire.request("runInTerminal", "args", words, "cwd", launch.get("cwd").text("."), "env", env);
            return connector.accept(settings);
        } finally {
            connector.stopListening(settings);
        }
    }

    static VirtualMachine attach(Json attach) throws IllegalConnectorArgumentsException, InterruptedException {
        long timeout = attach.get("timeout").number(START_MILLIS);
        long deadline = System.nanoTime() + timeout * 1_000_000;
        boolean byId = attach.get("processId").present();
        long id = attach.get(byId ? "processId" : "port").number(0);
        if (byId) checkIsJvm(id);
        String host = attach.get("host").text(LOOPBACK);
        AttachingConnector connector = (AttachingConnector) connector(byId ? "ProcessAttach" : "SocketAttach");
        Map<String, Connector.Argument> settings = byId
                ? settings(connector, "pid", id, "timeout", timeout)
                : settings(connector, "hostname", host, "port", id, "timeout", timeout);
        while (true) {
            try {
                return connector.attach(settings);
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

    /** The JDK knocks on a process with SIGQUIT, which ends one that is no JVM. */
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
