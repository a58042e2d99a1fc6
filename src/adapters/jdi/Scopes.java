// The variables of one traced call, from stop to stop: which are new, and what their block left in those that ended.
//
// A block's last statement takes effect only one instruction past the scope of the block's variables. The JVM allows a
// read there, but JDI neither allows it nor tells where a scope ends. Both go through private fields of its
// LocalVariableImpl, which the adapter's command line opens. In a JDK without those fields, a trace misses what a
// block's last statement does to the block's own variables, and is otherwise the same.
//
// Where other paths join at that instruction, the JVM has already dropped a reference. So references are also noted on
// the way, for the last time at the scope's last instruction.

import com.sun.jdi.AbsentInformationException;
import com.sun.jdi.IncompatibleThreadStateException;
import com.sun.jdi.InconsistentDebugInfoException;
import com.sun.jdi.LocalVariable;
import com.sun.jdi.Location;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.StackFrame;
import com.sun.jdi.Value;
import java.lang.reflect.Field;
import java.lang.reflect.InaccessibleObjectException;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

final class Scopes {
    /** The location of the last byte of code in a variable's scope. These two are null where they are out of reach. */
    private static final Field SCOPE_END = findField("scopeEnd", Location.class);
    private static final Field SLOT = findField("slot", int.class);

    /** As their block left them, the variables whose scope has ended at this stop. */
    final Map<String, Value> ended = new LinkedHashMap<>();
    /** The names of those among them whose last value cannot be read. */
    final Set<String> lost = new HashSet<>();

    private final Bytecode code;
    /** For each variable that ends before the method does, the index of the instruction after its scope. */
    private final Map<LocalVariable, Integer> ends = new HashMap<>();
    /** Kept from being collected. */
    private final Map<LocalVariable, ObjectReference> references = new HashMap<>();
    /** For each name, how often a variable of that name has come into scope since the call began. */
    private final Map<String, Integer> lives = new HashMap<>();
    /** In scope at the last stop. */
    private List<LocalVariable> visible;

    Scopes(Frame frame) throws Exception {
        Method method = frame.live().location().method();
        code = new Bytecode(method);
        visible = variables(frame);
        if (SCOPE_END == null || SLOT == null) return;
        try {
            for (LocalVariable variable : method.variables()) {
                int end = (int) ((Location) SCOPE_END.get(variable)).codeIndex() + 1;
                if (end < code.length()) ends.put(variable, end);
            }
        } catch (AbsentInformationException stripped) {
            // It has no variables to read.
        }
    }

    private static Field findField(String name, Class<?> type) {
        try {
            Field field = Class.forName("com.sun.tools.jdi.LocalVariableImpl").getDeclaredField(name);
            field.setAccessible(true);
            return field.getType() == type ? field : null;
        } catch (ReflectiveOperationException | InaccessibleObjectException changed) {
            return null;
        }
    }

    /** The indexes of the instructions at which {@link #visit} is to be called, besides the starts of lines. */
    Set<Integer> marks() {
        Set<Integer> marks = new HashSet<>(ends.values());
        ends.forEach((variable, end) -> {
            if (isReference(variable)) marks.add(code.previous(end));
        });
        return marks;
    }

    /** Tells a variable from earlier ones of its name. */
    int number(String name) {
        return lives.getOrDefault(name, 0);
    }

    /** Takes in the frame at a new instruction. Returns whether some variable has ended, which needs a stop. */
    boolean visit(Frame frame) throws Exception {
        StackFrame live = frame.live();
        int index = (int) live.location().codeIndex();
        ended.clear();
        lost.clear();
        for (LocalVariable variable : visible) {
            if (ends.getOrDefault(variable, -1) != index) continue;
            try {
                ended.put(variable.name(), readEnded(live, variable));
            } catch (InconsistentDebugInfoException dropped) {
                if (!references.containsKey(variable)) lost.add(variable.name());
                ended.put(variable.name(), references.get(variable));
            }
        }
        for (LocalVariable variable : variables(frame)) {
            // The compiler may split one variable into several.
            ended.remove(variable.name());
            lost.remove(variable.name());
            if (!ends.containsKey(variable) || !isReference(variable)) continue;
            ObjectReference now = (ObjectReference) live.getValue(variable);
            boolean isOverwritten = code.storesReference(index, SLOT.getInt(variable));
            if (now != null && !isOverwritten) now.disableCollection();
            ObjectReference before = isOverwritten ? references.remove(variable) : references.put(variable, now);
            if (before != null) before.enableCollection();
        }
        return !ended.isEmpty();
    }

    void stopAt(Frame frame) throws IncompatibleThreadStateException {
        List<LocalVariable> now = variables(frame);
        Set<String> fresh = new HashSet<>();
        for (LocalVariable variable : now) fresh.add(variable.name());
        for (LocalVariable variable : visible) fresh.remove(variable.name());
        for (String name : fresh) lives.merge(name, 1, Integer::sum);
        visible = now;
    }

    void release() {
        for (ObjectReference reference : references.values()) {
            if (reference != null) reference.enableCollection();
        }
    }

    private static List<LocalVariable> variables(Frame frame) throws IncompatibleThreadStateException {
        List<LocalVariable> variables = frame.variables();
        return variables == null ? List.of() : variables;
    }

    private static boolean isReference(LocalVariable variable) {
        return !Types.isPrimitive(variable.typeName());
    }

    private static Value readEnded(StackFrame frame, LocalVariable variable) throws IllegalAccessException {
        Object end = SCOPE_END.get(variable);
        SCOPE_END.set(variable, frame.location());
        try {
            return frame.getValue(variable);
        } finally {
            SCOPE_END.set(variable, end);
        }
    }
}
