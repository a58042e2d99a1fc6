// Somewhere that a value can be read from and assigned to.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ArrayType;
import com.sun.jdi.ClassType;
import com.sun.jdi.Field;
import com.sun.jdi.LocalVariable;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.Value;

interface Place {
    Value get() throws Exception;

    void set(Value value) throws Exception;

    /** The declared type, erased. */
    String typeName();

    record OfLocal(Frame frame, LocalVariable variable) implements Place {
        @Override
        public Value get() throws Exception {
            return frame.live().getValue(variable);
        }

        @Override
        public void set(Value value) throws Exception {
            frame.live().setValue(variable, value);
        }

        @Override
        public String typeName() {
            return variable.typeName();
        }
    }

    /** {@code owner} is null for a static field. */
    record OfField(ObjectReference owner, Field field) implements Place {
        @Override
        public Value get() {
            return owner == null ? field.declaringType().getValue(field) : owner.getValue(field);
        }

        @Override
        public void set(Value value) throws Exception {
            if (field.isFinal()) throw new Failure("Cannot assign to " + field.name() + ", which is final.");
            if (owner == null) ((ClassType) field.declaringType()).setValue(field, value);
            else owner.setValue(field, value);
        }

        @Override
        public String typeName() {
            return field.typeName();
        }
    }

    record OfElement(ArrayReference array, int index) implements Place {
        @Override
        public Value get() {
            return array.getValue(index);
        }

        @Override
        public void set(Value value) throws Exception {
            array.setValue(index, value);
        }

        @Override
        public String typeName() {
            return ((ArrayType) array.referenceType()).componentTypeName();
        }
    }

    /** Something that reads like a variable and cannot be assigned to. */
    record Fixed(String name, Value get) implements Place {
        @Override
        public void set(Value value) {
            throw new Failure("Cannot assign to " + name + ".");
        }

        @Override
        public String typeName() {
            return get == null ? Types.OBJECT : get.type().name();
        }
    }
}
