// DAP framing on this process's stdin and stdout.

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;

final class Wire {
    private static final String LENGTH = "Content-Length:";

    private final OutputStream out = new BufferedOutputStream(new FileOutputStream(FileDescriptor.out));
    private long seq;

    /** The next message, or null at the end of input. */
    Json read() throws IOException {
        int length = 0;
        StringBuilder line = new StringBuilder();
        for (int c = System.in.read(); c >= 0; c = System.in.read()) {
            if (c != '\n') {
                line.append((char) c);
                continue;
            }
            String header = line.toString().trim();
            if (header.isEmpty()) return Json.parse(new String(System.in.readNBytes(length), UTF_8));
            if (header.startsWith(LENGTH)) length = Integer.parseInt(header.substring(LENGTH.length()).trim());
            line.setLength(0);
        }
        return null;
    }

    void event(String name, Object... body) {
        send(Json.object("type", "event", "event", name, "body", Json.object(body)));
    }

    void request(String command, Object... arguments) {
        send(Json.object("type", "request", "command", command, "arguments", Json.object(arguments)));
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
        byte[] bytes = text.toString().getBytes(UTF_8);
        try {
            out.write((LENGTH + " " + bytes.length + "\r\n\r\n").getBytes(UTF_8));
            out.write(bytes);
            out.flush();
        } catch (IOException serverGone) {
            // The reader is about to see the end of input, and lets the program go in good order.
        }
    }
}
