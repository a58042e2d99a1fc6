// A stack frame, known by its depth: JDI's own frames are void once a method has been called on their thread.

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.LocalVariable;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StackFrame;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

record Frame(Session session, ThreadReference thread, int depth) {
    static String withoutVariables(String className) {
        return className + " was compiled without -g, so its local variables are missing and its arguments are "
                + "named arg0, arg1 and so on. Compile it with javac -g.";
    }

    StackFrame live() throws IncompatibleThreadStateException {
        session.invoker.checkReadable(thread);
        return thread.frame(depth);
    }

    ReferenceType type() throws IncompatibleThreadStateException {
        return live().location().declaringType();
    }

    /** The variables in scope, in the order of their declaration; null if the class file does not name them. */
    List<LocalVariable> variables() throws IncompatibleThreadStateException {
        try {
            List<LocalVariable> variables = new ArrayList<>(live().visibleVariables());
            variables.sort(null);
            return variables;
        } catch (AbsentInformationException | com.sun.jdi.NativeMethodException absent) {
            return null;
        }
    }

    Map<String, Value> locals() throws IncompatibleThreadStateException {
        Map<String, Value> locals = new LinkedHashMap<>();
        List<LocalVariable> variables = variables();
        if (variables != null) {
            Map<LocalVariable, Value> values = variables.isEmpty() ? Map.of() : live().getValues(variables);
            for (LocalVariable variable : variables) locals.put(variable.name(), values.get(variable));
        } else if (!live().location().method().isNative() && !live().location().method().isObsolete()) {
            for (Value argument : live().getArgumentValues()) locals.put("arg" + locals.size(), argument);
        }
        return locals;
    }

    /** The names among {@link #locals} that are the method's parameters. */
    Set<String> parameterNames() throws IncompatibleThreadStateException {
        List<LocalVariable> variables = variables();
        if (variables == null) return new HashSet<>(locals().keySet());
        Set<String> names = new HashSet<>();
        for (LocalVariable variable : variables) {
            if (variable.isArgument()) names.add(variable.name());
        }
        return names;
    }

    /** Calls a method that takes no arguments. */
    Object call(ObjectReference receiver, String method) throws Exception {
        return new Calls(this).call(receiver.referenceType(), receiver, method, List.of(), false);
    }
}
