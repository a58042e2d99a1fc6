// What the head of a source file says: its package and imports. Read by pattern, which is far quicker than parsing.

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** {@code prefix} is the package with its final dot, or empty. Static imports are among {@code imports}. */
record SourceFile(Path path, String prefix, List<String> imports) {
    private static final int MAX_BYTES = 16 << 20;
    private static final Pattern HEAD =
            Pattern.compile("(?s)/\\*.*?\\*/|//[^\\n]*|\\b(package|import)\\s+(?:static\\s+)?([^\\s;]+)|(\\{)");

    static SourceFile read(Path path) throws IOException {
        String prefix = "";
        List<String> imports = new ArrayList<>();
        for (Matcher head = HEAD.matcher(text(path)); head.find() && head.group(3) == null;) {
            if ("package".equals(head.group(1))) prefix = head.group(2) + ".";
            else if (head.group(1) != null) imports.add(head.group(2));
        }
        return new SourceFile(path, prefix, imports);
    }

    static String text(Path path) throws IOException {
        try (InputStream in = Files.newInputStream(path)) {
            String text = new String(in.readNBytes(MAX_BYTES), UTF_8);
            return text.startsWith("\uFEFF") ? text.substring(1) : text;
        }
    }

    /** The name by which a class file refers to this file: {@code com/shop/Cart.java}. */
    String key() {
        return prefix.replace('.', '/') + path.getFileName();
    }

    /** The folder that holds the top of the package, or null if the file is not laid out by package. */
    Path root() {
        if (!path.endsWith(key())) return null;
        Path root = path;
        for (int i = 0; i < Path.of(key()).getNameCount(); i++) root = root.getParent();
        return root;
    }
}
