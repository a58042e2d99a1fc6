// A breakpoint on a line, which may belong to any class of its file: top-level, nested or anonymous.

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ReferenceType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

final class LineBreakpoint extends Breakpoint {
    /** Null where the place is given by {@code className}. */
    private final SourceFile file;
    private final String className;
    private final int line;
    /** The code that the line is in, once that has been looked up. */
    private Syntax.Code code;

    LineBreakpoint(Session session, int id, Json wanted, SourceFile file, String className) {
        super(session, id, wanted);
        this.file = file;
        this.className = className;
        line = wanted.get("line").count();
        unbound = new Unbound("notLoaded", "Its class is not loaded yet.");
    }

    @Override
    String reason() {
        return "breakpoint";
    }

    @Override
    void offer(ReferenceType type) {
        if (!covers(type)) return;
        try {
            List<Location> locations = type.locationsOfLine(line);
            if (locations.isEmpty() && !isPlanted()) locations = nextLine(type);
            Map<Method, Location> firsts = new HashMap<>();
            for (Location location : locations) {
                if (location.method().isBridge()) continue;
                // A statement over several lines comes back to its first line, which is no new pass. The copies
                // of a finally block are, and they begin alike.
                Location first = firsts.putIfAbsent(location.method(), location);
                if (first == null
                        || new Bytecode(location.method())
                                .beginsCopy((int) first.codeIndex(), (int) location.codeIndex())) {
                    bind(location);
                }
            }
        } catch (AbsentInformationException stripped) {
            unbound = new Unbound("noCode", type.name() + " has no line numbers. Compile it with javac -g.");
        } catch (IOException unreadable) {
            unbound = new Unbound(
                    null, "No loaded class has code on this line, and the source cannot be read: " + unreadable);
        }
    }

    private boolean covers(ReferenceType type) {
        String name = type.name();
        if (name.contains("/")) return false;
        if (file != null) return Sources.prefix(name).equals(file.prefix()) && Sources.key(type).equals(file.key());
        for (int end = name.length(); end > 0; end = name.lastIndexOf('$', end - 1)) {
            if (Breakpoints.names(className, name.substring(0, end))) return true;
        }
        return false;
    }

    /** The next line with code in the same method. Only the source can tell whether that method is in this class. */
    private List<Location> nextLine(ReferenceType type) throws AbsentInformationException, IOException {
        SourceFile source = file != null ? file : session.sources.find(type);
        String message = "No class that is loaded so far has code on this line.";
        unbound = new Unbound(null, message);
        if (source == null) return List.of();
        if (code == null) code = Syntax.codeAround(source.path(), line);
        if (code == null) {
            unbound = new Unbound("noCode", "There is no code on this line. Choose a line inside a method.");
            return List.of();
        }
        // Another class of the file has the line, and none of its code can run before it is loaded.
        unbound = new Unbound("loaded", message);
        int next = Integer.MAX_VALUE;
        for (Location location : type.allLineLocations()) {
            if (location.lineNumber() > line) next = Math.min(next, location.lineNumber());
        }
        if (next > code.last() || !code.equals(Syntax.codeAround(source.path(), next))) return List.of();
        // A lambda that starts on that line is another function.
        List<Location> outer = new ArrayList<>(type.locationsOfLine(next));
        outer.removeIf(location -> location.method().isSynthetic());
        return outer.isEmpty() ? type.locationsOfLine(next) : outer;
    }

    @Override
    void unplant() {
        super.unplant();
        code = null;
    }
}
