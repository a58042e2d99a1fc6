// A port on 127.0.0.1 for one JVM to dial, so that no port is raced for and the program listens on none.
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

final class Listener {
    static final String LOOPBACK = "127.0.0.1";
    static final int START_MILLIS = 120_000;
    /** Every {@link #option} so far. A program that passes its own options on to a child passes one of these. */
    static final Set<String> ISSUED = ConcurrentHashMap.newKeySet();
    private static final byte[] HANDSHAKE = "JDWP-Handshake".getBytes(US_ASCII);

    /** {@code pid} is 0 where it is unknown. */
    record Jvm(VirtualMachine vm, long pid) {}

    /** Makes a JVM dial this port, and wait. */
    final String option;
    private final ServerSocket port = new ServerSocket(0, 0, InetAddress.getByName(LOOPBACK));

    Listener() throws IOException {
        option = "-agentlib:jdwp=transport=dt_socket,server=n,suspend=y,address=" + address(port.getLocalPort());
        ISSUED.add(option);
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
                Json caller = Main.root.ask("mcpCaller", "local", address(port.getLocalPort()), "peer",
                        socket.getInetAddress().getHostAddress() + ":" + socket.getPort());
                if (caller.get("success").flag(false)) {
                    VirtualMachine vm = manager.createVirtualMachine(new Packets(socket));
                    return new Jvm(vm, caller.get("body").get("processId").number(0));
                }
                socket.close();
            }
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
