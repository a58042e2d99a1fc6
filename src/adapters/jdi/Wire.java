// One DAP connection to the server, over its Unix socket or, on Windows, its two pipes.

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.ByteChannel;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.channels.WritableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

final class Wire {
    private static final String LENGTH = "Content-Length:";
    private static final int TIMEOUT_SECONDS = 120;
    private static final int CONNECT_SECONDS = 10;

    /** Closing it ends the connection. */
    final WritableByteChannel output;
    private final InputStream in;
    private final Map<Long, BlockingQueue<Json>> awaited = new ConcurrentHashMap<>();
    private long seq;

    Wire(String socket) throws IOException {
        if (!Files.isRegularFile(Path.of(socket))) {
            SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket));
            in = new BufferedInputStream(Channels.newInputStream(channel));
            output = channel;
            return;
        }
        // The file names the pipe to write to. The server pairs it with the last pipe for replies that sent us a byte.
        String name = Files.readString(Path.of(socket));
        synchronized (Wire.class) {
            in = new BufferedInputStream(Channels.newInputStream(openPipe(name + "-replies")));
            if (in.read() < 0) throw new IOException("The server has gone.");
            output = openPipe(name);
        }
    }

    /** A pipe is busy between one client and the server's next instance. */
    private static ByteChannel openPipe(String name) throws IOException {
        long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(CONNECT_SECONDS);
        while (true) {
            try {
                return new Pipe(new RandomAccessFile(name, "rw"));
            } catch (FileNotFoundException busy) {
                if (System.nanoTime() > deadline) throw busy;
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(2));
            }
        }
    }

    /** A file's own channel would ask for a position, which a pipe does not have. */
    private record Pipe(RandomAccessFile file) implements ByteChannel {
        @Override
        public int read(ByteBuffer into) throws IOException {
            int count = file.read(into.array(), into.position(), into.remaining());
            into.position(into.position() + Math.max(count, 0));
            return count;
        }

        @Override
        public int write(ByteBuffer from) throws IOException {
            int count = from.remaining();
            file.write(from.array(), from.position(), count);
            from.position(from.limit());
            return count;
        }

        @Override
        public boolean isOpen() {
            return true;
        }

        @Override
        public void close() throws IOException {
            file.close();
        }
    }

    /** The next request, or null at the end of input. */
    Json read() throws IOException {
        int length = 0;
        StringBuilder line = new StringBuilder();
        for (int c = in.read(); c >= 0; c = in.read()) {
            if (c != '\n') {
                line.append((char) c);
                continue;
            }
            String header = line.toString().trim();
            line.setLength(0);
            if (header.startsWith(LENGTH)) length = Integer.parseInt(header.substring(LENGTH.length()).trim());
            if (!header.isEmpty()) continue;
            Json message = Json.parse(new String(in.readNBytes(length), UTF_8));
            if (message.get("type").text("").equals("request")) return message;
            BlockingQueue<Json> asker = awaited.remove(message.get("request_seq").number(0));
            if (asker != null) asker.add(message);
        }
        return null;
    }

    void event(String name, Object... body) {
        send(Json.object("type", "event", "event", name, "body", Json.object(body)));
    }

    /** Sends a request, and waits for the response. */
    Json ask(String command, Object... arguments) throws InterruptedException {
        BlockingQueue<Json> answer = new ArrayBlockingQueue<>(1);
        synchronized (this) {
            awaited.put(seq + 1, answer);
            send(Json.object("type", "request", "command", command, "arguments", Json.object(arguments)));
        }
        Json response = answer.poll(TIMEOUT_SECONDS, TimeUnit.SECONDS);
        if (response == null) throw new Failure("The server did not answer " + command + ".");
        return response;
    }

    /** Answers with a body, or with a failure if that is not null. */
    void respond(Json request, Map<String, Object> body, String failure) {
        send(Json.object("type", "response", "request_seq", request.get("seq").number(0), "command",
                request.get("command").text(""), "success", failure == null, "body", body, "message", failure));
    }

    private synchronized void send(Map<String, Object> message) {
        message.put("seq", ++seq);
        StringBuilder text = new StringBuilder();
        Json.write(message, text);
        byte[] body = text.toString().getBytes(UTF_8);
        byte[] head = (LENGTH + " " + body.length + "\r\n\r\n").getBytes(UTF_8);
        ByteBuffer bytes = ByteBuffer.allocate(head.length + body.length).put(head).put(body).flip();
        try {
            // A stream over the channel would wait for the reader's lock.
            while (bytes.hasRemaining()) output.write(bytes);
        } catch (IOException serverGone) {
            // The reader is about to see the end of input, and lets the program go in good order.
        }
    }
}
