// One readable line for a value. The user's own toString is never called: it may be slow, wrong or have effects.
// Nor is that of most JDK classes, which may take a lock, or call the toString of what they hold.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ClassObjectReference;
import com.sun.jdi.ClassType;
import com.sun.jdi.Method;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.PrimitiveValue;
import com.sun.jdi.StringReference;
import com.sun.jdi.ThreadReference;
import com.sun.jdi.Value;
import com.sun.jdi.VoidValue;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

final class Preview {
    /** By depth: how many items and how much text are shown. Deeper values show their type alone. */
    private static final int[] ITEMS = {20, 8, 4};
    private static final int[] CHARACTERS = {8192, 200, 200, 200};
    /** No further item is begun past this length. */
    private static final int MAX_LENGTH = 300;
    /** The JDK's classes whose text says all, and is made of their own fields. A clock may wrap one of the user's. */
    private static final Pattern PLAIN_VALUES = Pattern.compile("java\\.(time\\.(?!Clock|InstantSource).*|math\\..*"
            + "|net\\.UR[IL]|io\\.File|util\\.(UUID|Locale|Currency|regex\\.Pattern))"
            + "|sun\\.nio\\.(fs\\.(Unix|Windows)Path|cs\\..*)");
    /** Those whose text is as harmless, but may leave something out. */
    private static final Pattern SUMMARIES = Pattern.compile("java\\.(sql\\.(Date|Time|Timestamp)|net\\.Inet\\w*Address"
            + "|nio\\.\\w+Buffer|lang\\.StackTraceElement|util\\.(Date|BitSet|StringJoiner|regex\\.Matcher"
            + "|Optional(Int|Long|Double)|\\w+SummaryStatistics|concurrent\\.(CountDownLatch|Semaphore"
            + "|ForkJoinPool|locks\\.Reentrant\\w*Lock|atomic\\.(Atomic(Integer|Long|Boolean)(Array)?|\\w+Adder))))");

    private final Frame frame;
    private final StringBuilder out = new StringBuilder();
    private final Set<ObjectReference> enclosing = new HashSet<>();
    private boolean whole;
    private boolean limited;

    Preview(Frame frame) {
        this.frame = frame;
    }

    /** Whether the preview says all that there is, so that the object's fields are only noise. */
    static boolean isAtom(ObjectReference object) {
        return object instanceof StringReference || Types.primitiveOf(object.referenceType().name()) != null;
    }

    static boolean isLambda(String type) {
        return type.contains("$$Lambda");
    }

    static boolean isBuilder(String type) {
        return type.equals("java.lang.StringBuilder") || type.equals("java.lang.StringBuffer");
    }

    static boolean isPlainValue(ObjectReference object) {
        return PLAIN_VALUES.matcher(object.referenceType().name()).matches() && hasOwnText(object);
    }

    /** Whether the object's class has a better toString than that of Object. */
    private static boolean hasOwnText(ObjectReference object) {
        Method toString = ((ClassType) object.referenceType()).concreteMethodByName("toString", "()Ljava/lang/String;");
        return !toString.declaringType().name().equals(Types.OBJECT);
    }

    String of(Object value) {
        write(value, 0);
        return out.toString();
    }

    String brief(Object value) {
        write(value, 1);
        return out.toString();
    }

    /** Cuts text as it is cut inside another value. */
    String limited(Object value) {
        limited = true;
        return of(value);
    }

    /** Leaves text uncut. */
    String whole(Object value) {
        whole = true;
        return of(value);
    }

    private void write(Object boxed, int depth) {
        Object value = Heap.unboxed(boxed);
        if (value instanceof String text) text(text, text.length(), depth, true);
        else if (value instanceof Character character) out.append(Json.quote(character.toString(), '\''));
        else if (value instanceof VoidValue) out.append("void");
        else if (value instanceof StringReference text) text(text.value(), text.value().length(), depth, true);
        else if (value instanceof ClassObjectReference type) out.append(type.reflectedType().name()).append(".class");
        else if (value instanceof ThreadReference thread) {
            out.append("Thread(").append(Json.quote(thread.name(), '"')).append(')');
        }
        else if (value instanceof ObjectReference object) object(object, depth);
        else out.append(value);
    }

    private int limit(int depth) {
        return whole && depth == 0 ? Integer.MAX_VALUE : CHARACTERS[limited ? 1 : depth];
    }

    private void text(String text, int length, int depth, boolean quoted) {
        int shown = Math.min(text.length(), limit(depth));
        if (shown < length && shown > 0 && Character.isHighSurrogate(text.charAt(shown - 1))) shown--;
        out.append(quoted ? Json.quote(text.substring(0, shown), '"') : text.substring(0, shown));
        if (shown < length) out.append(quoted ? "…" + (length - shown) + " more" : "…");
    }

    private void object(ObjectReference object, int depth) {
        String type = object.referenceType().name();
        Container container = Containers.open(object);
        if (container != null) {
            items(container, depth);
        } else if (Heap.as(object, "java.lang.Enum") != null) {
            Value name = object.getValue(Heap.find(Heap.as(object, "java.lang.Enum"), "name"));
            out.append(name instanceof StringReference text ? text.value() : type);
        } else if (isBuilder(type)) {
            builder(object, depth);
        } else if (isLambda(type)) {
            out.append("lambda");
        } else if (type.equals("java.util.Optional") && Heap.field(object, "value") == null) {
            out.append("Optional.empty");
        } else if (depth >= ITEMS.length || enclosing.contains(object)) {
            out.append(simpleName(type)).append("(…)");
        } else if (type.equals("java.util.Optional") || type.equals("java.util.concurrent.atomic.AtomicReference")) {
            wrapped(type, Heap.field(object, "value"), depth);
        } else if (Heap.as(object, "java.lang.Throwable") != null) {
            wrapped(type, Heap.field(object, "detailMessage"), depth);
        } else if (isEntry(object)) {
            write(Heap.local(Heap.field(object, "key")), depth + 1);
            out.append('=');
            write(Heap.local(Heap.field(object, "value")), depth + 1);
        } else if (!describesItself(object, depth)) {
            enclosing.add(object);
            fields(object, depth);
            enclosing.remove(object);
        }
    }

    private static boolean isEntry(ObjectReference object) {
        return object.referenceType().name().startsWith("java.util.")
                && Heap.find((ClassType) object.referenceType(), "key") != null
                && Heap.find((ClassType) object.referenceType(), "value") != null;
    }

    static String simpleName(String type) {
        String name = Sources.shortName(type);
        String inner = name.substring(name.lastIndexOf('$') + 1);
        return inner.isEmpty() || Character.isDigit(inner.charAt(0)) ? name : inner;
    }

    private void wrapped(String type, Value content, int depth) {
        out.append(simpleName(type)).append('(');
        write(content, depth + 1);
        out.append(')');
    }

    /** Dates, big numbers, paths and their like are only readable in their own words. */
    private boolean describesItself(ObjectReference object, int depth) {
        if (!isPlainValue(object) && !SUMMARIES.matcher(object.referenceType().name()).matches()) return false;
        try {
            String text = Operators.text(frame, object);
            text(text, text.length(), depth, false);
            return true;
        } catch (Exception cannotCall) {
            return false;
        }
    }

    private void builder(ObjectReference builder, int depth) {
        int length = Heap.integer(builder, "count");
        int shown = Math.min(length, limit(depth));
        // One byte a character, or two in the machine's order; before Java 9, an array of char.
        int width = 1 + Heap.integer(builder, "coder");
        List<Value> units =
                shown == 0 ? List.of() : ((ArrayReference) Heap.field(builder, "value")).getValues(0, shown * width);
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < units.size(); i += width) {
            int unit = Heap.local(units.get(i)) instanceof Character c
                    ? c
                    : ((PrimitiveValue) units.get(i)).intValue() & 0xff;
            text.append((char) (width == 1 ? unit : unit | ((PrimitiveValue) units.get(i + 1)).intValue() << 8));
        }
        text(text.toString(), length, depth, true);
    }

    private void items(Container container, int depth) {
        out.append(container.isMap() ? '{' : '[');
        int shown = 0;
        for (Container.Item item : container.page(0, depth < ITEMS.length ? ITEMS[depth] : 0)) {
            if (!begin(shown)) break;
            shown++;
            if (container.isMap()) {
                write(Heap.local(item.key()), depth + 1);
                out.append(": ");
            }
            write(Heap.local(item.value()), depth + 1);
        }
        end(shown, container.size(), container.isMap() ? '}' : ']');
    }

    private void fields(ObjectReference object, int depth) {
        Map<String, Value> fields = Heap.fields(object);
        boolean isRecord = Heap.as(object, "java.lang.Record") != null;
        out.append(simpleName(object.referenceType().name())).append(isRecord ? '[' : '(');
        int shown = 0;
        for (Map.Entry<String, Value> field : fields.entrySet()) {
            if (shown == ITEMS[depth] || !begin(shown)) break;
            shown++;
            out.append(field.getKey()).append('=');
            // The JDK's own insides are rarely worth a second level.
            write(Heap.local(field.getValue()),
                    Sources.isJdk(object.referenceType().name()) ? ITEMS.length : depth + 1);
        }
        end(shown, fields.size(), isRecord ? ']' : ')');
    }

    private boolean begin(int shown) {
        if (shown == 0) return true;
        if (out.length() > MAX_LENGTH) return false;
        out.append(", ");
        return true;
    }

    private void end(int shown, int size, char bracket) {
        if (shown < size) out.append(shown == 0 ? "…" : ", …").append(size - shown).append(" more");
        out.append(bracket);
    }
}
