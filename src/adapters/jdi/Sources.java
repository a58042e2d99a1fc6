// Finds the source file of a class, and so tells the user's code from libraries.

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.ReferenceType;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

final class Sources {
    static final List<String> JDK = List.of("java.", "javax.", "jdk.", "sun.", "com.sun.");

    /** The classes that {@link Lambdas} loads into the program. */
    private static final List<String> INJECTED = List.of("McpArithmetic", "McpInterpreter", "McpMembers");
    private static final int MAX_SEARCHED = 50_000;
    private static final Set<String> UNSEARCHED = Set.of("node_modules", "proc", "sys", "dev");

    private final Set<Path> roots = new LinkedHashSet<>();
    private final List<Path> searched = new ArrayList<>();
    /** By {@link SourceFile#key}; null for a file that was looked for in vain. */
    private final Map<String, SourceFile> files = new HashMap<>();
    /** Packages that are the user's even without sources, since a breakpoint names them. */
    private final Set<String> claimed = new HashSet<>(Set.of(""));
    private Map<String, List<Path>> byName;

    Sources(Json settings) {
        for (String root : settings.get("sourcePaths").texts()) roots.add(Path.of(root));
        for (String folder : settings.get("searchPaths").texts()) searched.add(Path.of(folder));
    }

    static boolean isJdk(String className) {
        for (String prefix : JDK) {
            if (className.startsWith(prefix)) return true;
        }
        return false;
    }

    /** The package with its final dot, or nothing. */
    static String prefix(String className) {
        return className.substring(0, className.lastIndexOf('.') + 1);
    }

    static String shortName(String className) {
        return className.substring(className.lastIndexOf('.') + 1);
    }

    /** The file as the class names it, or as it would be named by convention. */
    static String key(ReferenceType type) {
        String name;
        try {
            name = type.sourceName();
        } catch (AbsentInformationException stripped) {
            name = shortName(type.name()).replaceFirst("\\$.*", "") + ".java";
        }
        return prefix(type.name()).replace('.', '/') + name;
    }

    /** Takes a file that the user has named as the source of its classes, and looks for others beside it. */
    SourceFile adopt(Path path) throws IOException {
        SourceFile file = SourceFile.read(path);
        if (file.root() != null && roots.add(file.root())) files.values().removeIf(known -> known == null);
        files.put(file.key(), file);
        return file;
    }

    void claim(ReferenceType type) {
        claimed.add(prefix(type.name()));
    }

    /** Classes that the JVM makes for lambdas have a slash in their names. */
    private static boolean hasNoSource(String className) {
        return isJdk(className) || className.contains("/") || INJECTED.stream().anyMatch(className::startsWith);
    }

    boolean isUser(ReferenceType type) {
        if (hasNoSource(type.name())) return false;
        return claimed.contains(prefix(type.name())) || find(type) != null;
    }

    SourceFile find(ReferenceType type) {
        if (hasNoSource(type.name())) return null;
        String key = key(type);
        if (!files.containsKey(key)) files.put(key, locate(key));
        return files.get(key);
    }

    private SourceFile locate(String key) {
        for (Path root : roots) {
            SourceFile file = matching(root.resolve(key), key);
            if (file != null) return file;
        }
        if (byName == null) byName = search();
        for (Path path : byName.getOrDefault(key.substring(key.lastIndexOf('/') + 1), List.of())) {
            SourceFile file = matching(path, key);
            if (file != null) return file;
        }
        return null;
    }

    private static SourceFile matching(Path path, String key) {
        try {
            SourceFile file = Files.isRegularFile(path) ? SourceFile.read(path) : null;
            return file != null && file.key().equals(key) ? file : null;
        } catch (IOException unreadable) {
            return null;
        }
    }

    /** Breadth first, so that the bound cuts off the deepest folders and the nearest of two namesakes wins. */
    private Map<String, List<Path>> search() {
        Map<String, List<Path>> found = new HashMap<>();
        Deque<Path> folders = new ArrayDeque<>(searched);
        for (int seen = 0; !folders.isEmpty() && seen < MAX_SEARCHED;) {
            Path folder = folders.poll();
            String[] names = folder.toFile().list();
            for (String name : names == null ? new String[0] : names) {
                seen++;
                File entry = new File(folder.toFile(), name);
                if (name.endsWith(".java")) {
                    found.computeIfAbsent(name, absent -> new ArrayList<>()).add(entry.toPath());
                } else if (!name.startsWith(".") && !UNSEARCHED.contains(name) && entry.isDirectory()
                        && !Files.isSymbolicLink(entry.toPath())) {
                    folders.add(entry.toPath());
                }
            }
        }
        return found;
    }
}
