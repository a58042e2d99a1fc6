// A breakpoint on entry to every overload of a method: helper, Foo.helper, com.shop.Foo.helper or Foo.<init>.

import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.event.BreakpointEvent;

final class FunctionBreakpoint extends Breakpoint {
    /** Empty for a bare name, which is looked for in the user's classes. */
    final String className;

    private final String methodName;
    private Entries entries = new Entries();

    FunctionBreakpoint(Session session, int id, Json wanted) {
        super(session, id, wanted);
        String name = wanted.get("name").text("").replace("::", ".").replace('#', '.').replace("()", "").trim();
        methodName = Sources.shortName(name);
        className = name.substring(0, Math.max(0, name.lastIndexOf('.')));
        unbound = new Unbound(null, "No class that is loaded so far has this method.");
    }

    @Override
    String reason() {
        return "function breakpoint";
    }

    @Override
    void offer(ReferenceType type) {
        if (className.isEmpty() ? !session.sources.isUser(type) : !Breakpoints.names(className, type.name())) return;
        for (Method method : type.methods()) {
            if (!method.name().equals(methodName) || method.isAbstract() || method.isBridge()) continue;
            if (method.isNative()) {
                unbound = new Unbound(null, "A native method cannot take a breakpoint. Set one in its caller.");
                continue;
            }
            bind(method.location());
            for (Location location : entries.watch(method)) plant(location);
        }
    }

    @Override
    boolean passes(BreakpointEvent event) {
        return entries.isCall(event);
    }

    @Override
    void unplant() {
        super.unplant();
        entries = new Entries();
    }
}
