// Reads and writes JSON, for which the JDK has no library.

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A parsed value. Asking for what is not there gives an absent value or the fallback, never an exception. */
final class Json {
    private final Object value;

    private Json(Object value) {
        this.value = value;
    }

    Json get(String name) {
        return new Json(value instanceof Map<?, ?> fields ? fields.get(name) : null);
    }

    boolean present() {
        return value != null;
    }

    String text(String fallback) {
        return value instanceof String text ? text : fallback;
    }

    long number(long fallback) {
        return value instanceof Number number ? number.longValue() : fallback;
    }

    /** The number as an index or a count: 0 where it is absent or negative. */
    int count() {
        return (int) Math.max(0, Math.min(number(0), Integer.MAX_VALUE));
    }

    boolean flag(boolean fallback) {
        return value instanceof Boolean flag ? flag : fallback;
    }

    List<Json> items() {
        List<Json> items = new ArrayList<>();
        if (value instanceof List<?> list) {
            for (Object item : list) items.add(new Json(item));
        }
        return items;
    }

    List<String> texts() {
        List<String> texts = new ArrayList<>();
        for (Json item : items()) texts.add(item.text(""));
        return texts;
    }

    /** An object to write, from alternating names and values. Null values are left out. */
    static Map<String, Object> object(Object... pairs) {
        Map<String, Object> fields = new LinkedHashMap<>();
        for (int i = 0; i < pairs.length; i += 2) {
            if (pairs[i + 1] != null) fields.put((String) pairs[i], pairs[i + 1]);
        }
        return fields;
    }

    static void write(Object value, StringBuilder out) {
        String separator = "";
        if (value instanceof Map<?, ?> fields) {
            out.append('{');
            for (Map.Entry<?, ?> field : fields.entrySet()) {
                write(field.getKey(), out.append(separator));
                write(field.getValue(), out.append(':'));
                separator = ",";
            }
            out.append('}');
        } else if (value instanceof Collection<?> items) {
            out.append('[');
            for (Object item : items) {
                write(item, out.append(separator));
                separator = ",";
            }
            out.append(']');
        } else if (value instanceof String text) {
            out.append(quote(text, '"'));
        } else {
            out.append(value);
        }
    }

    /** A literal, in the escapes that JSON and Java share. */
    static String quote(String text, char mark) {
        StringBuilder out = new StringBuilder().append(mark);
        for (int i = 0; i < text.length(); i++) {
            char c = text.charAt(i);
            int named = "\n\r\t\\".indexOf(c);
            if (c == mark) out.append('\\').append(c);
            else if (named >= 0) out.append('\\').append("nrt\\".charAt(named));
            else if (c < ' ') out.append("\\u").append(Integer.toHexString(0x10000 | c), 1, 5);
            else out.append(c);
        }
        return out.append(mark).toString();
    }

    /** Parses what the server wrote, which is well formed. */
    static Json parse(String text) {
        return new Json(new Reader(text).value());
    }

    private static final class Reader {
        private final String text;
        private int at;

        Reader(String text) {
            this.text = text;
        }

        Object value() {
            if (take('"')) return string();
            if (take('[')) {
                List<Object> items = new ArrayList<>();
                for (; !take(']'); take(',')) items.add(value());
                return items;
            }
            if (take('{')) {
                Map<Object, Object> fields = new LinkedHashMap<>();
                for (; !take('}'); take(',')) {
                    Object name = value();
                    take(':');
                    fields.put(name, value());
                }
                return fields;
            }
            int start = at;
            while (",]} \t\r\n".indexOf(text.charAt(at)) < 0) at++;
            String word = text.substring(start, at);
            if (word.equals("null")) return null;
            if (word.equals("true") || word.equals("false")) return word.equals("true");
            try {
                return Long.valueOf(word);
            } catch (NumberFormatException notWhole) {
                return Double.valueOf(word);
            }
        }

        private boolean take(char wanted) {
            while (text.charAt(at) <= ' ') at++;
            if (text.charAt(at) != wanted) return false;
            at++;
            return true;
        }

        private String string() {
            StringBuilder out = new StringBuilder();
            for (char c = text.charAt(at++); c != '"'; c = text.charAt(at++)) {
                if (c == '\\') {
                    c = text.charAt(at++);
                    int named = "nrtbf".indexOf(c);
                    if (named >= 0) {
                        c = "\n\r\t\b\f".charAt(named);
                    } else if (c == 'u') {
                        c = (char) Integer.parseInt(text, at, at + 4, 16);
                        at += 4;
                    }
                }
                out.append(c);
            }
            return out.toString();
        }
    }
}
