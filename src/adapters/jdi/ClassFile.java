// The exception tables of a class file (JVM Specification, chapter 4), which JDI does not give.

import com.sun.jdi.Method;
import com.sun.jdi.ReferenceType;
import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

final class ClassFile {
    /** {@code type} is null for one that takes all. */
    record Catch(int start, int end, int handler, String type) {
        boolean takes(int index, ReferenceType thrown) {
            return index >= start && index < end && (type == null || Types.isSubtype(thrown, type));
        }
    }

    private record Code(byte[] bytes, List<Catch> catches) {}

    private final DataInputStream in;
    /** From the constant pool, by index: each text, and the index of each class's name. */
    private final Map<Integer, String> texts = new HashMap<>();
    private final Map<Integer, Integer> classes = new HashMap<>();
    /** By name and descriptor. */
    private final Map<String, Code> methods = new HashMap<>();

    ClassFile(byte[] bytes) throws IOException {
        in = new DataInputStream(new ByteArrayInputStream(bytes));
        in.skipNBytes(8);
        readConstants();
        in.skipNBytes(6);
        int interfaces = in.readUnsignedShort();
        in.skipNBytes(2L * interfaces);
        // The fields, then the methods.
        readMembers();
        readMembers();
    }

    /** Null unless the file has the very code that runs: an agent or a later build may have changed it. */
    List<Catch> catches(Method method) {
        Code code = methods.get(method.name() + method.signature());
        return code != null && Arrays.equals(code.bytes(), method.bytecodes()) ? code.catches() : null;
    }

    private void readConstants() throws IOException {
        int count = in.readUnsignedShort();
        for (int index = 1; index < count; index++) {
            switch (in.readUnsignedByte()) {
                case 1 -> texts.put(index, in.readUTF());
                case 7 -> classes.put(index, in.readUnsignedShort());
                case 8, 16, 19, 20 -> in.skipNBytes(2);
                case 15 -> in.skipNBytes(3);
                case 3, 4, 9, 10, 11, 12, 17, 18 -> in.skipNBytes(4);
                // A long or a double, which takes two indexes.
                case 5, 6 -> {
                    in.skipNBytes(8);
                    index++;
                }
                default -> throw new IOException("unknown constant");
            }
        }
    }

    private void readMembers() throws IOException {
        for (int members = in.readUnsignedShort(); members > 0; members--) {
            in.skipNBytes(2);
            String name = texts.get(in.readUnsignedShort()) + texts.get(in.readUnsignedShort());
            for (int attributes = in.readUnsignedShort(); attributes > 0; attributes--) {
                boolean isCode = "Code".equals(texts.get(in.readUnsignedShort()));
                int length = in.readInt();
                int rest = in.available() - length;
                if (isCode) methods.put(name, readCode());
                in.skipNBytes(in.available() - rest);
            }
        }
    }

    private Code readCode() throws IOException {
        in.skipNBytes(4);
        Code code = new Code(in.readNBytes(Math.max(0, in.readInt())), new ArrayList<>());
        for (int entries = in.readUnsignedShort(); entries > 0; entries--) {
            int start = in.readUnsignedShort();
            int end = in.readUnsignedShort();
            int handler = in.readUnsignedShort();
            String type = texts.get(classes.get(in.readUnsignedShort()));
            code.catches().add(new Catch(start, end, handler, type == null ? null : type.replace('/', '.')));
        }
        return code;
    }
}
