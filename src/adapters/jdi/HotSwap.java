// Replaces loaded classes by newer class files.

import com.sun.jdi.ReferenceType;
import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

final class HotSwap {
    private static final String SUFFIX = ".class";

    private HotSwap() {}

    static Map<String, Object> redefine(Session session, Json arguments) throws IOException {
        if (!session.vm.canRedefineClasses()) {
            throw new Failure("This JVM cannot redefine classes. Restart the program.");
        }
        Path root = Path.of(arguments.get("classesDir").text("")).toRealPath();
        long since = arguments.get("sinceTimestamp").number(0);
        List<Path> files;
        try (Stream<Path> tree = Files.walk(root)) {
            files = tree.filter(path -> path.toString().endsWith(SUFFIX) && Files.isRegularFile(path)).toList();
        }
        Map<String, Path> changed = new TreeMap<>();
        long newest = 0;
        int notLoaded = 0;
        for (Path file : files) {
            long modified = Files.getLastModifiedTime(file).toMillis();
            newest = Math.max(newest, modified);
            if (modified <= since) continue;
            String relative = root.relativize(file).toString();
            String name = relative.substring(0, relative.length() - SUFFIX.length()).replace(File.separatorChar, '.');
            if (session.vm.classesByName(name).isEmpty()) notLoaded++;
            else changed.put(name, file);
        }

        List<String> redefined = new ArrayList<>();
        List<Object> failed = new ArrayList<>();
        // No thread may run between two classes that changed together, nor while the breakpoints are out.
        session.vm.suspend();
        int replanted;
        session.breakpoints.unplantAll();
        try {
            for (String name : changed.keySet()) {
                try {
                    Map<ReferenceType, byte[]> copies = new HashMap<>();
                    for (ReferenceType type : session.vm.classesByName(name)) {
                        copies.put(type, Files.readAllBytes(changed.get(name)));
                    }
                    session.vm.redefineClasses(copies);
                    redefined.add(name);
                } catch (UnsupportedOperationException refused) {
                    failed.add(Json.object("fqcn", name, "error",
                            refused.getMessage()
                                    + ": the JVM swaps only the bodies of methods. Restart the program instead."));
                } catch (IOException | LinkageError bad) {
                    failed.add(Json.object("fqcn", name, "error", bad.toString()));
                }
            }
        } finally {
            session.exceptions.handlers.forget();
            replanted = session.breakpoints.replantAll(redefined);
            session.vm.resume();
        }
        return Json.object("redefined", redefined, "redefinedCount", redefined.size(), "skippedNotLoaded", notLoaded,
                "failed", failed, "failedCount", failed.size(), "scannedFiles", files.size(), "newestTimestamp",
                newest, "replantedBreakpoints", replanted);
    }
}
