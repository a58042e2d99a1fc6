// The little that the adapter needs to know of a method's instructions (JVM Specification, chapter 6).

import com.sun.jdi.Method;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

final class Bytecode {
    private static final int ILOAD = 0x15;
    private static final int ALOAD = 0x19;
    private static final int ALOAD_0 = 0x2a;
    private static final int ALOAD_3 = 0x2d;
    private static final int ISTORE = 0x36;
    private static final int ASTORE = 0x3a;
    private static final int ASTORE_0 = 0x4b;
    private static final int IINC = 0x84;
    private static final int IFEQ = 0x99;
    private static final int GOTO = 0xa7;
    private static final int TABLESWITCH = 0xaa;
    private static final int LOOKUPSWITCH = 0xab;
    private static final int IRETURN = 0xac;
    private static final int ARETURN = 0xb0;
    private static final int RETURN = 0xb1;
    private static final int ATHROW = 0xbf;
    private static final int MONITORENTER = 0xc2;
    private static final int WIDE = 0xc4;
    private static final int IFNULL = 0xc6;
    private static final int IFNONNULL = 0xc7;
    private static final int GOTO_W = 0xc8;
    /** The length of each instruction, sixteen opcodes to a group; 0 where it varies. */
    private static final String LENGTHS = "1111111111111111"
            + "2323322222111111"
            + "1111111111111111"
            + "1111112222211111"
            + "1111111111111111"
            + "1111111111111111"
            + "1111111111111111"
            + "1111111111111111"
            + "1111311111111111"
            + "1111111113333333"
            + "3333333332001111"
            + "1133333335532311"
            + "3311043355";

    private final ByteBuffer code;

    Bytecode(Method method) {
        code = ByteBuffer.wrap(method.virtualMachine().canGetBytecodes() ? method.bytecodes() : new byte[0]);
    }

    /** The indexes of the instructions that return a value. */
    List<Integer> valueReturns() {
        return find(IRETURN, ARETURN);
    }

    /** The indexes of the instructions that return, with a value or without. */
    List<Integer> returns() {
        return find(IRETURN, RETURN);
    }

    private List<Integer> find(int firstOpcode, int lastOpcode) {
        List<Integer> found = new ArrayList<>();
        for (int at = 0; at < code.limit(); at = next(at)) {
            if (opcode(at) >= firstOpcode && opcode(at) <= lastOpcode) found.add(at);
        }
        return found;
    }

    /** The indexes of the jumps to the first instruction, which a method that opens with a loop has. */
    List<Integer> jumpsToStart() {
        List<Integer> found = new ArrayList<>();
        for (int at = 0; at < code.limit(); at = next(at)) {
            if ((isBranch(at) || opcode(at) == GOTO) && at + code.getShort(at + 1) == 0) found.add(at);
        }
        return found;
    }

    /** The indexes of the instructions that follow a conditional jump, taken or not. */
    List<Integer> branches() {
        List<Integer> found = new ArrayList<>();
        for (int at = 0; at < code.limit(); at = next(at)) {
            if (isBranch(at)) found.addAll(List.of(next(at), at + code.getShort(at + 1)));
        }
        return found;
    }

    private boolean isBranch(int at) {
        return opcode(at) >= IFEQ && opcode(at) < GOTO || opcode(at) == IFNULL || opcode(at) == IFNONNULL;
    }

    /** The index of the throw by which every way through a handler passes its exception on; -1 if there is none. */
    int rethrowOf(int handler) {
        if (handler >= code.limit() || withoutSlot(handler) != ASTORE) return -1;
        int slot = opcode(handler) == ASTORE ? opcode(handler + 1) : opcode(handler) - ASTORE_0;
        int farthest = handler;
        for (int at = next(handler); at < code.limit() && next(at) < code.limit(); at = next(at)) {
            int opcode = opcode(at);
            boolean loads = slot < 4 ? opcode == ALOAD_0 + slot : opcode == ALOAD && opcode(at + 1) == slot;
            if (loads && opcode(next(at)) == ATHROW) return farthest <= at ? next(at) : -1;
            boolean leaves = opcode >= TABLESWITCH && opcode <= RETURN || opcode == ATHROW || opcode == GOTO_W;
            if (leaves || storesReference(at, slot)) return -1;
            if (!isBranch(at) && opcode != GOTO) continue;
            int target = at + code.getShort(at + 1);
            if (target <= handler) return -1;
            farthest = Math.max(farthest, target);
        }
        return -1;
    }

    boolean isLast(long index) {
        return index == code.limit() - 1;
    }

    boolean followsMonitorEntry(long index) {
        return index > 0 && index <= code.limit() && opcode((int) index - 1) == MONITORENTER;
    }

    /** The copy of a finally block that handles exceptions stores the exception first. */
    boolean beginsCopy(int original, int other) {
        if (code.limit() == 0) return false;
        return beginAlike(original, other) || withoutSlot(other) == ASTORE && beginAlike(original, next(other));
    }

    /** Each copy has its own slots for the block's variables. */
    private boolean beginAlike(int one, int other) {
        while (!sameInstruction(one, other)) {
            int kind = withoutSlot(one);
            if (kind != withoutSlot(other)) return false;
            if (kind < ILOAD || kind > ALOAD) return kind == IINC || kind >= ISTORE && kind <= ASTORE;
            one = next(one);
            other = next(other);
        }
        return true;
    }

    private boolean sameInstruction(int one, int other) {
        return code.slice(one, next(one) - one).equals(code.slice(other, next(other) - other));
    }

    /** The general opcode, for a load or a store that has its slot built in. */
    private int withoutSlot(int at) {
        int opcode = opcode(at);
        if (opcode > ALOAD && opcode <= ALOAD_3) return ILOAD + (opcode - ALOAD - 1) / 4;
        return opcode > ASTORE && opcode <= ASTORE_0 + 3 ? ISTORE + (opcode - ASTORE - 1) / 4 : opcode;
    }

    boolean storesReference(int at, int slot) {
        return slot < 4 ? opcode(at) == ASTORE_0 + slot : opcode(at) == ASTORE && (code.get(at + 1) & 0xff) == slot;
    }

    int length() {
        return code.limit();
    }

    int previous(int index) {
        int at = 0;
        while (next(at) < index) at = next(at);
        return at;
    }

    int next(int at) {
        int operands = (at + 4) & ~3;
        return switch (opcode(at)) {
            case TABLESWITCH -> operands + 12 + 4 * (code.getInt(operands + 8) - code.getInt(operands + 4) + 1);
            case LOOKUPSWITCH -> operands + 8 + 8 * code.getInt(operands + 4);
            case WIDE -> at + (opcode(at + 1) == IINC ? 6 : 4);
            default -> at + LENGTHS.charAt(opcode(at)) - '0';
        };
    }

    private int opcode(int at) {
        return code.get(at) & 0xff;
    }
}
