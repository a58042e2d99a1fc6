// The user's functions, as docs/observing.md means them: methods and constructors, each with the lambdas inside it.

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.sun.jdi.ArrayType;
import com.sun.jdi.Method;
import com.sun.jdi.ReferenceType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

final class Functions {
    /** {@code bodies} are the method, then its lambdas. */
    record Function(Method method, List<Method> bodies, String file, int line, boolean isTest) {}

    /** How the constant pool of a class names JUnit's annotations, or the superclass of JUnit 3. */
    private static final Pattern TEST_MARK =
            Pattern.compile("Lorg/junit/[\\w/]*(Test|TestFactory|Before\\w*|After\\w*);|junit/framework/TestCase");

    private final Session session;
    private final Map<ReferenceType, List<Function>> byClass = new HashMap<>();
    /** By name and signature, so that a class that two loaders define has each function once. */
    private final Map<String, Integer> ids = new HashMap<>();
    private final Set<String> testClasses = new HashSet<>();

    Functions(Session session) {
        this.session = session;
    }

    /** The classes that may have some. */
    List<ReferenceType> loaded() {
        List<ReferenceType> types = new ArrayList<>();
        for (ReferenceType type : session.vm.allClasses()) {
            if (!(type instanceof ArrayType) && !Sources.isJdk(type.name()) && type.isPrepared()) types.add(type);
        }
        return types;
    }

    List<Function> of(ReferenceType type) {
        SourceFile source = session.sources.find(type);
        if (source == null) return List.of();
        if (!byClass.containsKey(type)) byClass.put(type, read(type, source.path().toString()));
        return byClass.get(type);
    }

    /** Tells the server of the function the first time. */
    int id(Function function) {
        Method method = function.method();
        String qualified = method.declaringType().name() + "." + method.name();
        Integer known = ids.get(qualified + method.signature());
        if (known != null) return known;
        int id = ids.size() + 1;
        ids.put(qualified + method.signature(), id);
        String name = Sources.shortName(method.declaringType().name()) + "." + method.name();
        session.wire.event("mcpCode", "functions", List.of(Json.object("id", id, "name", name, "qualified", qualified,
                "file", function.file(), "line", function.line(), "isTest", function.isTest())));
        return id;
    }

    private List<Function> read(ReferenceType type, String file) {
        boolean isTest = isTest(type);
        List<Function> functions = new ArrayList<>();
        List<Method> lambdas = new ArrayList<>();
        for (Method method : type.methods()) {
            if (method.isAbstract() || method.isNative() || method.isStaticInitializer()) continue;
            if (!method.isSynthetic()) functions.add(create(method, file, isTest));
            else if (method.name().startsWith("lambda$")) lambdas.add(method);
        }
        for (Method lambda : lambdas) {
            Function around = around(lambda, functions);
            if (around != null) around.bodies().add(lambda);
            else functions.add(create(lambda, file, isTest));
        }
        return functions;
    }

    private static Function create(Method method, String file, boolean isTest) {
        return new Function(method, new ArrayList<>(List.of(method)), file, line(method), isTest);
    }

    private static int line(Method method) {
        return Math.max(1, method.location().lineNumber());
    }

    /** javac names a lambda after its method, which is the last overload that begins before it. */
    private static Function around(Method lambda, List<Function> functions) {
        Function around = null;
        for (Function function : functions) {
            if (lambda.name().startsWith("lambda$" + function.method().name() + "$") && function.line() <= line(lambda)
                    && (around == null || around.line() < function.line())) {
                around = function;
            }
        }
        return around;
    }

    /** A class inside a class of tests belongs to the tests too. */
    private boolean isTest(ReferenceType type) {
        if (TEST_MARK.matcher(new String(type.constantPool(), ISO_8859_1)).find()) testClasses.add(type.name());
        return testClasses.contains(type.name()) || testClasses.contains(type.name().replaceFirst("\\$.*", ""));
    }
}
