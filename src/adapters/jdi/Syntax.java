// Parses expressions and source files with the JDK's compiler. It loads slowly, so nothing touches it before need.
// Every JVM's thread shares its file manager, which is not thread-safe.

import com.sun.source.tree.BlockTree;
import com.sun.source.tree.ClassTree;
import com.sun.source.tree.CompilationUnitTree;
import com.sun.source.tree.ExpressionTree;
import com.sun.source.tree.LambdaExpressionTree;
import com.sun.source.tree.MethodTree;
import com.sun.source.tree.ParenthesizedTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.VariableTree;
import com.sun.source.util.JavacTask;
import com.sun.source.util.SourcePositions;
import com.sun.source.util.TreeScanner;
import com.sun.source.util.Trees;
import java.io.IOException;
import java.io.StringWriter;
import java.net.URI;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileManager;
import javax.tools.JavaFileObject;
import javax.tools.SimpleJavaFileObject;
import javax.tools.ToolProvider;

final class Syntax {
    static final JavaCompiler COMPILER = ToolProvider.getSystemJavaCompiler();

    private static final JavaFileManager FILES = COMPILER.getStandardFileManager(null, null, null);
    private static final int MAX_CACHED = 1000;
    private static final Map<String, ExpressionTree> EXPRESSIONS = new HashMap<>();

    private Syntax() {}

    static JavaFileObject unit(URI uri, String text) {
        return new SimpleJavaFileObject(uri, JavaFileObject.Kind.SOURCE) {
            @Override
            public CharSequence getCharContent(boolean ignoreEncodingErrors) {
                return text;
            }

            @Override
            public boolean isNameCompatible(String simpleName, Kind kind) {
                // As for the source launcher, a public class may have any name.
                return !simpleName.endsWith("-info");
            }
        };
    }

    static synchronized ExpressionTree expression(String text) throws IOException {
        if (EXPRESSIONS.containsKey(text)) return EXPRESSIONS.get(text);
        DiagnosticCollector<JavaFileObject> diagnostics = new DiagnosticCollector<>();
        String source = "class E { Object e = (" + text.replaceFirst(";\\s*$", "") + "\n); }";
        CompilationUnitTree unit = task(source, diagnostics).parse().iterator().next();
        String problem = "it is not a single expression";
        for (Diagnostic<?> diagnostic : diagnostics.getDiagnostics()) {
            if (diagnostic.getKind() != Diagnostic.Kind.ERROR) continue;
            problem = diagnostic.getMessage(Locale.ENGLISH);
            unit = null;
            break;
        }
        List<? extends Tree> members = unit == null ? List.of() : ((ClassTree) unit.getTypeDecls().get(0)).getMembers();
        if (members.size() != 1
                || !(((VariableTree) members.get(0)).getInitializer() instanceof ParenthesizedTree whole)) {
            throw new Failure("Syntax error: " + problem + ". Give one Java expression; statements are not supported.");
        }
        if (EXPRESSIONS.size() == MAX_CACHED) EXPRESSIONS.clear();
        EXPRESSIONS.put(text, whole.getExpression());
        return whole.getExpression();
    }

    /** The first and last lines of a method, an initializer or a lambda. */
    record Code(int first, int last) {}

    /**
     * The innermost code that spans {@code line}; null if none does. The first line of a lambda or of an anonymous
     * class counts as that of the code around it.
     */
    static synchronized Code codeAround(Path file, int line) throws IOException {
        JavacTask task = task(SourceFile.text(file), new DiagnosticCollector<>());
        CompilationUnitTree unit = task.parse().iterator().next();
        SourcePositions positions = Trees.instance(task).getSourcePositions();
        Code[] found = {null};
        new TreeScanner<Void, Tree>() {
            @Override
            public Void scan(Tree tree, Tree parent) {
                if (tree == null) return null;
                long start = positions.getStartPosition(unit, tree);
                long end = positions.getEndPosition(unit, tree);
                if (start < 0 || end < 0) return null;
                int first = (int) unit.getLineMap().getLineNumber(start);
                int last = (int) unit.getLineMap().getLineNumber(end);
                if (line < first || line > last) return null;
                boolean isMember = parent instanceof ClassTree && holdsCode(tree);
                if (isMember || tree instanceof LambdaExpressionTree && line > first) found[0] = new Code(first, last);
                else if (tree instanceof ClassTree && line > first) found[0] = null;
                return super.scan(tree, tree);
            }
        }.scan(unit.getTypeDecls(), null);
        return found[0];
    }

    private static boolean holdsCode(Tree member) {
        return member instanceof BlockTree || member instanceof MethodTree method && method.getBody() != null
                || member instanceof VariableTree field && field.getInitializer() != null;
    }

    private static JavacTask task(String source, DiagnosticCollector<JavaFileObject> diagnostics) {
        List<JavaFileObject> units = List.of(unit(URI.create("text:///E.java"), source));
        return (JavacTask) COMPILER.getTask(new StringWriter(), FILES, diagnostics, List.of("-proc:none"), null, units);
    }
}
