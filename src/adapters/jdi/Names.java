// What a simple name means in a frame: a variable, a field, the owner of a method, or a class.

import com.sun.jdi.ClassLoaderReference;
import com.sun.jdi.ClassObjectReference;
import com.sun.jdi.Field;
import com.sun.jdi.LocalVariable;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import java.util.ArrayList;
import java.util.List;

final class Names {
    /** A class whose members are in scope; {@code self} is null where only its static ones are. */
    record Owner(ReferenceType type, ObjectReference self) {}

    private final Frame frame;

    Names(Frame frame) {
        this.frame = frame;
    }

    /** Null if there is none. */
    Place variable(String name) throws Exception {
        List<LocalVariable> variables = frame.variables();
        if (variables == null && frame.locals().containsKey(name)) {
            return new Place.Fixed(name, frame.locals().get(name));
        }
        for (LocalVariable variable : variables == null ? List.<LocalVariable>of() : variables) {
            if (variable.name().equals(name)) return new Place.OfLocal(frame, variable);
        }
        for (Owner owner : owners(name)) {
            Field field = owner.type().fieldByName(name);
            if (field == null) field = owner.type().fieldByName(Heap.CAPTURED + name);
            if (field != null && (field.isStatic() || owner.self() != null)) {
                return new Place.OfField(field.isStatic() ? null : owner.self(), field);
            }
        }
        return null;
    }

    Failure unknown(String name) throws Exception {
        boolean stripped = frame.variables() == null && !frame.live().location().method().argumentTypeNames().isEmpty();
        return new Failure("Cannot find " + name + " in this frame."
                + (stripped ? " " + Frame.withoutVariables(frame.type().name()) : ""));
    }

    Owner ownerOfMethod(String name) throws Exception {
        for (Owner owner : owners(name)) {
            if (!owner.type().methodsByName(name).isEmpty()) return owner;
        }
        throw new Failure("Cannot find a method " + name + " in " + frame.type().name() + ".");
    }

    /** The frame's class, those around it, and those from which {@code member} may be imported. */
    List<Owner> owners(String member) throws Exception {
        List<Owner> owners = new ArrayList<>();
        ObjectReference self = frame.live().thisObject();
        for (ReferenceType type = frame.type(); type != null;) {
            owners.add(new Owner(type, self));
            ObjectReference outer = null;
            for (Field field : type.fields()) {
                if (self != null && field.name().startsWith("this$")) outer = (ObjectReference) self.getValue(field);
            }
            self = outer;
            int nested = type.name().lastIndexOf('$');
            type = nested > 0 ? load(type.name().substring(0, nested)) : null;
        }
        for (String imported : imports(member)) {
            String holder = imported.substring(0, imported.lastIndexOf('.'));
            // By convention, a lower-case name is a package's.
            ReferenceType type = Character.isUpperCase(Sources.shortName(holder).charAt(0)) ? qualified(holder) : null;
            if (type != null) owners.add(new Owner(type, null));
        }
        return owners;
    }

    /** The full names that the file's imports may give to {@code name}, single imports first. */
    private List<String> imports(String name) throws Exception {
        SourceFile file = frame.session().sources.find(frame.type());
        List<String> names = new ArrayList<>();
        for (String imported : file == null ? List.<String>of() : file.imports()) {
            if (imported.endsWith("." + name)) names.add(0, imported);
            else if (imported.endsWith(".*")) names.add(Sources.prefix(imported) + name);
        }
        return names;
    }

    /** The class that a simple or dotted name means here, or null. */
    ReferenceType type(String name) throws Exception {
        int dot = name.indexOf('.');
        if (dot >= 0) {
            ReferenceType outer = Character.isUpperCase(name.charAt(0)) ? type(name.substring(0, dot)) : null;
            return outer != null ? load(outer.name() + name.substring(dot).replace('.', '$')) : qualified(name);
        }
        List<String> candidates = new ArrayList<>();
        String current = frame.type().name();
        for (int end = current.length(); end > 0; end = current.lastIndexOf('$', end - 1)) {
            candidates.add(current.substring(0, end) + "$" + name);
        }
        List<String> imports = imports(name);
        SourceFile file = frame.session().sources.find(frame.type());
        if (!imports.isEmpty() && file.imports().contains(imports.get(0))) candidates.add(imports.remove(0));
        candidates.add(Sources.prefix(current) + name);
        candidates.addAll(imports);
        candidates.addAll(List.of("java.lang." + name, "java.util." + name));
        for (String candidate : candidates) {
            ReferenceType type = qualified(candidate);
            if (type != null) return type;
        }
        return null;
    }

    private ReferenceType qualified(String name) throws Exception {
        ReferenceType type = load(name);
        int dot = name.lastIndexOf('.');
        if (type != null || dot < 0 || !Character.isUpperCase(Sources.shortName(name.substring(0, dot)).charAt(0))) {
            return type;
        }
        ReferenceType outer = qualified(name.substring(0, dot));
        return outer == null ? null : load(outer.name() + "$" + name.substring(dot + 1));
    }

    ReferenceType load(String name) throws Exception {
        return load(name, frame.type().classLoader());
    }

    /** The class with this binary name, which the program is made to load if it has not yet; null if there is none. */
    ReferenceType load(String name, ClassLoaderReference loader) throws Exception {
        ReferenceType found = null;
        for (ReferenceType type : frame.session().vm.classesByName(name)) {
            if (found == null || loader != null && loader.equals(type.classLoader())) found = type;
        }
        return found != null && found.isPrepared() ? found : forName(name, loader);
    }

    ReferenceType forName(String name, ClassLoaderReference loader) throws Exception {
        ReferenceType classes = frame.session().vm.classesByName("java.lang.Class").get(0);
        List<Calls.Argument> arguments =
                List.of(Calls.Argument.of(binary(name)), Calls.Argument.of(true), Calls.Argument.of(loader));
        try {
            return ((ClassObjectReference) new Calls(frame).call(classes, null, "forName", arguments, false))
                    .reflectedType();
        } catch (Failure absent) {
            return null;
        }
    }

    /** Array classes go by their descriptors. */
    private static String binary(String name) {
        if (!name.endsWith("[]")) return name;
        String component = Types.componentOf(name);
        if (component.endsWith("[]")) return "[" + binary(component);
        if (!Types.isPrimitive(component)) return "[L" + component + ";";
        if (component.equals("long")) return "[J";
        if (component.equals("boolean")) return "[Z";
        return "[" + Character.toUpperCase(component.charAt(0));
    }
}
