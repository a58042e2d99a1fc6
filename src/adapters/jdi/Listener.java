// A port on 127.0.0.1 for JVMs to dial, so that no port is raced for and the program listens on none.
//
// JDI's own listener takes whoever comes first, and does not say who that was.

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.sun.jdi.Bootstrap;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.VirtualMachineManager;
import com.sun.jdi.connect.spi.Connection;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;

final class Listener {
    static final String LOOPBACK = "127.0.0.1";
    static final int START_MILLIS = 120_000;
    /** Every {@link #option} so far. A program that passes its own options on to a child passes one of these. */
    static final Set<String> ISSUED = ConcurrentHashMap.newKeySet();
    /** More than the server debugs at once, since those that it refuses must still be let go. */
    private static final int MAX_CONNECTIONS = 1000;
    private static final byte[] HANDSHAKE = "JDWP-Handshake".getBytes(US_ASCII);

    /** {@code pid} is 0 where it is unknown. {@code unchecked} is its connection, unless that is known to be ours. */
    record Jvm(VirtualMachine vm, long pid, Socket unchecked) {
        /** Gives the id of its process, and fails if that is not one of the run's. */
        long identify(Wire wire) throws InterruptedException {
            if (unchecked == null) return pid;
            Json caller = askCaller(wire, unchecked);
            if (!caller.get("success").flag(false)) throw new Failure("a JVM that is not the run's was turned away.");
            return caller.get("body").get("processId").number(0);
        }
    }

    /** Makes a JVM dial this port, and wait. */
    final String option;
    private final ServerSocket port = new ServerSocket(0, 0, InetAddress.getByName(LOOPBACK));

    Listener() throws IOException {
        requireLoopback();
        option = "-agentlib:jdwp=transport=dt_socket,server=n,suspend=y,address=" + address(port.getLocalPort());
        ISSUED.add(option);
    }

    /** In a sandbox a port may open that nothing can dial. The JVM would die of that, as if by the program's fault. */
    private static void requireLoopback() {
        try (ServerSocket trial = new ServerSocket(0, 0, InetAddress.getByName(LOOPBACK))) {
            new Socket(LOOPBACK, trial.getLocalPort()).close();
        } catch (IOException cause) {
            throw new Failure("A JVM is debugged over " + LOOPBACK + ", which cannot be reached here: "
                    + cause.getMessage());
        }
    }

    private static String address(int port) {
        return LOOPBACK + ":" + port;
    }

    /** Waits for one of the run's processes, and then closes the port. */
    Jvm accept() throws IOException, InterruptedException {
        long deadline = System.nanoTime() / 1_000_000 + START_MILLIS;
        try (port) {
            VirtualMachineManager manager = Bootstrap.virtualMachineManager();
            while (true) {
                port.setSoTimeout((int) Math.max(1, deadline - System.nanoTime() / 1_000_000));
                Socket socket = port.accept();
                Json caller = askCaller(Main.root, socket);
                if (caller.get("success").flag(false)) {
                    VirtualMachine vm = manager.createVirtualMachine(new Packets(socket));
                    return new Jvm(vm, caller.get("body").get("processId").number(0), null);
                }
                socket.close();
            }
        }
    }

    private static Json askCaller(Wire wire, Socket socket) throws InterruptedException {
        return wire.ask("mcpCaller", "local", address(socket.getLocalPort()), "peer",
                socket.getInetAddress().getHostAddress() + ":" + socket.getPort());
    }

    /** Prints the port, and serves each JVM that dials it until the run ends. */
    void serveAll() throws IOException {
        System.out.println(port.getLocalPort());
        VirtualMachineManager manager = Bootstrap.virtualMachineManager();
        Semaphore room = new Semaphore(MAX_CONNECTIONS);
        while (true) {
            room.acquireUninterruptibly();
            Socket socket = port.accept();
            new Thread(() -> {
                try (socket) {
                    new Main(new Jvm(manager.createVirtualMachine(new Packets(socket)), 0, socket)).run();
                } catch (IOException | InterruptedException gone) {
                    gone.printStackTrace();
                } finally {
                    room.release();
                }
            }, "jvm").start();
        }
    }

    /** JDWP's framing: each packet starts with its own length. */
    private static final class Packets extends Connection {
        private final Socket socket;
        private final InputStream in;

        Packets(Socket socket) throws IOException {
            this.socket = socket;
            in = new BufferedInputStream(socket.getInputStream());
            socket.setTcpNoDelay(true);
            socket.setSoTimeout(START_MILLIS);
            writePacket(HANDSHAKE);
            in.skipNBytes(HANDSHAKE.length);
            socket.setSoTimeout(0);
        }

        @Override
        public byte[] readPacket() throws IOException {
            in.mark(Integer.BYTES);
            byte[] head = in.readNBytes(Integer.BYTES);
            if (head.length < Integer.BYTES) return new byte[0];
            in.reset();
            int length = ByteBuffer.wrap(head).getInt();
            byte[] packet = in.readNBytes(length);
            return packet.length == length ? packet : new byte[0];
        }

        @Override
        public synchronized void writePacket(byte[] packet) throws IOException {
            socket.getOutputStream().write(packet);
        }

        @Override
        public void close() throws IOException {
            socket.close();
        }

        @Override
        public boolean isOpen() {
            return !socket.isClosed();
        }
    }
}
