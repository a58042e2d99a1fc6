// One DAP connection to the server, over its Unix socket.

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

final class Wire {
    private static final String LENGTH = "Content-Length:";
    private static final int TIMEOUT_SECONDS = 120;

    final SocketChannel channel;
    private final InputStream in;
    private final Map<Long, BlockingQueue<Json>> awaited = new ConcurrentHashMap<>();
    private long seq;

    Wire(String socket) throws IOException {
        channel = SocketChannel.open(UnixDomainSocketAddress.of(socket));
        in = new BufferedInputStream(Channels.newInputStream(channel));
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
            while (bytes.hasRemaining()) channel.write(bytes);
        } catch (IOException serverGone) {
            // The reader is about to see the end of input, and lets the program go in good order.
        }
    }
}
