// Makes `java Main.java` keep the local variables where a shell has started it, and so the JDK compiles it in memory.
//
// It adds -g to the options that the launcher gives the compiler. If a JDK passed them otherwise, the stop would warn
// that the class was compiled without.

import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.event.BreakpointEvent;
import com.sun.jdi.request.ClassPrepareRequest;
import java.util.List;

final class SourceLauncher {
    static final String PACKAGE = "com.sun.tools.javac.launcher.";

    private static final String COMPILER = "com.sun.tools.javac.api.JavacTool";
    private static final int OPTIONS = 3;

    private final Session session;

    SourceLauncher(Session session) {
        this.session = session;
        for (String name : List.of(COMPILER, PACKAGE + "*")) {
            ClassPrepareRequest request = session.requests.createClassPrepareRequest();
            request.addClassFilter(name);
            session.enable(request);
        }
    }

    void prepared(ReferenceType type) {
        if (!type.name().equals(COMPILER)) return;
        for (Method method : type.methodsByName("getTask")) {
            if (method.isBridge()) continue;
            var request = session.requests.createBreakpointRequest(method.location());
            request.putProperty(SourceLauncher.class, this);
            session.enable(request);
        }
    }

    boolean owns(BreakpointEvent event) {
        return event.request() != null && event.request().getProperty(SourceLauncher.class) != null;
    }

    void compiling(BreakpointEvent event) throws Exception {
        if (event.thread().frameCount() < 2) return;
        if (!event.thread().frame(1).location().declaringType().name().startsWith(PACKAGE)) return;
        if (!(event.thread().frame(0).getArgumentValues().get(OPTIONS) instanceof ObjectReference options)) return;
        try {
            new Calls(new Frame(session, event.thread(), 0))
                    .call(options.referenceType(), options, "add", List.of(Calls.Argument.of("-g")), false);
        } catch (Failure unmodifiable) {
            // The first stop says that the variables are missing.
        }
    }
}
