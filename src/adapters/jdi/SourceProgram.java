// Compiles a program that is given as source. The JDK's own source launcher would leave out the local variables.

import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.Tree;
import com.sun.source.util.JavacTask;
import java.io.IOException;
import java.io.StringWriter;
import java.nio.file.Path;
import java.util.List;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaFileObject;

final class SourceProgram {
    private SourceProgram() {}

    /** Compiles {@code file} with {@code options}, and returns the name of the class to run. */
    static String compile(Json job) throws IOException {
        Path file = Path.of(job.get("file").text(""));
        List<String> options = job.get("options").texts();
        Path root = SourceFile.read(file).root();
        if (root != null) options.addAll(List.of("-sourcepath", root.toString()));
        options.addAll(List.of("-g", "-proc:none", "-Xlint:none"));

        DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        List<JavaFileObject> units = List.of(Syntax.unit(file.toUri(), SourceFile.text(file)));
        JavacTask task;
        try {
            task = (JavacTask) Syntax.COMPILER.getTask(new StringWriter(), null, diagnostics, options, null, units);
        } catch (IllegalArgumentException badOption) {
            throw new Failure("Cannot compile " + file + ": " + badOption.getMessage());
        }
        String main = job.get("mainClass").text(mainClass(task.parse().iterator().next()));
        if (errors(diagnostics).isEmpty()) task.generate();
        String errors = errors(diagnostics);
        if (!errors.isEmpty()) throw new Failure("The program does not compile:" + errors);
        if (main == null) throw new Failure(file + " has no main method. Name the class to run in mainClass.");
        return main;
    }

    private static String errors(DiagnosticCollector<JavaFileObject> diagnostics) {
        StringBuilder errors = new StringBuilder();
        for (Diagnostic<?> diagnostic : diagnostics.getDiagnostics()) {
            if (diagnostic.getKind() == Diagnostic.Kind.ERROR) errors.append('\n').append(diagnostic);
        }
        return errors.toString();
    }

    private static String mainClass(CompilationUnitTree unit) {
        String prefix = unit.getPackageName() == null ? "" : unit.getPackageName() + ".";
        for (Tree declaration : unit.getTypeDecls()) {
            if (!(declaration instanceof ClassTree type)) continue;
            for (Tree member : type.getMembers()) {
                if (member instanceof MethodTree method && method.getName().contentEquals("main")) {
                    return prefix + type.getSimpleName();
                }
            }
        }
        return null;
    }
}
