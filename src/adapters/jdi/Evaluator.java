// Evaluates the syntax tree of an expression in a frame. Results are local values, as Heap describes them.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ClassType;
import com.sun.jdi.Field;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.source.tree.ArrayAccessTree;
import com.sun.source.tree.ArrayTypeTree;
import com.sun.source.tree.AssignmentTree;
import com.sun.source.tree.BinaryTree;
import com.sun.source.tree.CompoundAssignmentTree;
import com.sun.source.tree.ConditionalExpressionTree;
import com.sun.source.tree.IdentifierTree;
import com.sun.source.tree.InstanceOfTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.MemberSelectTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.NewArrayTree;
import com.sun.source.tree.NewClassTree;
import com.sun.source.tree.ParameterizedTypeTree;
import com.sun.source.tree.ParenthesizedTree;
import com.sun.source.tree.PrimitiveTypeTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.TypeCastTree;
import com.sun.source.tree.UnaryTree;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

final class Evaluator {
    private final Frame frame;
    private final Names names;
    private final Calls calls;

    Evaluator(Frame frame) {
        this.frame = frame;
        names = new Names(frame);
        calls = new Calls(frame);
    }

    Object evaluate(String expression) throws Exception {
        // A plain variable is the commonest expression by far, and needs no compiler loaded.
        Place variable =
                expression.chars().allMatch(Character::isJavaIdentifierPart) ? names.variable(expression) : null;
        return variable != null ? Heap.local(variable.get()) : value(Syntax.expression(expression));
    }

    Place placeOrNull(String expression) throws Exception {
        return placeOrNull(Syntax.expression(expression));
    }

    private Object value(Tree tree) throws Exception {
        if (tree instanceof LiteralTree literal) return literal.getValue();
        if (tree instanceof ParenthesizedTree inner) return value(inner.getExpression());
        if (Lambdas.takesFunction(tree)) return new Lambdas(frame, this).evaluate(tree);
        if (Lambdas.isFunction(tree)) {
            throw new Failure("A lambda or a method reference has no type by itself. Pass it to a method, or cast it.");
        }
        if (tree instanceof BinaryTree binary) return binary(binary);
        if (tree instanceof UnaryTree unary) return unary(unary);
        if (tree instanceof MethodInvocationTree call) return call(call);
        if (tree instanceof ConditionalExpressionTree choice) return choose(choice);
        if (tree instanceof TypeCastTree cast) return cast(value(cast.getExpression()), typeName(cast.getType()));
        if (tree instanceof NewArrayTree array) return array(array, null);
        if (tree instanceof NewClassTree creation && creation.getClassBody() == null) {
            return calls.call(
                    type(creation.getIdentifier()), null, Calls.CONSTRUCTOR, arguments(creation.getArguments()), false);
        }
        if (tree instanceof InstanceOfTree test && test.getPattern() == null) {
            Object value = value(test.getExpression());
            String type = typeName(test.getType());
            return value != null && Types.isSubtype(object(value, test).referenceType(), type);
        }
        if (tree instanceof AssignmentTree assignment) {
            Place place = place(assignment.getVariable());
            Tree given = assignment.getExpression();
            if (!Lambdas.isFunction(given)) calls.store(place, value(given));
            else calls.store(place, new Lambdas(frame, this).evaluateAs(given, place.typeName()));
            return Heap.local(place.get());
        }
        if (tree instanceof CompoundAssignmentTree assignment) {
            Place place = place(assignment.getVariable());
            Object old = Heap.local(place.get());
            return update(
                    place, tree.getKind().name().replace("_ASSIGNMENT", ""), old, value(assignment.getExpression()));
        }
        Place place = placeOrNull(tree);
        if (place != null) return Heap.local(place.get());
        String kind = tree.getKind().name().toLowerCase(Locale.ROOT).replace('_', ' ');
        if (tree instanceof InstanceOfTree) kind = "pattern";
        if (tree instanceof NewClassTree) kind = "anonymous class";
        throw new Failure("Not supported in expressions: " + kind + ". Use fields, operators and method calls.");
    }

    private Place place(Tree tree) throws Exception {
        Place place = placeOrNull(tree);
        if (place == null) throw new Failure("Cannot assign to " + tree + ", which is not a variable.");
        return place;
    }

    /** Null, with nothing evaluated, if the tree does not have the form of a variable. */
    Place placeOrNull(Tree tree) throws Exception {
        if (tree instanceof ParenthesizedTree inner) return placeOrNull(inner.getExpression());
        if (tree instanceof MemberSelectTree select) return member(select);
        if (tree instanceof ArrayAccessTree access) {
            if (!(object(value(access.getExpression()), access.getExpression()) instanceof ArrayReference array)) {
                throw new Failure(access.getExpression() + " is not an array. For a list or a map, call get.");
            }
            int index = Operators.index(value(access.getIndex()));
            if (index < 0 || index >= array.length()) {
                throw new Failure("Index " + index + " is out of bounds for length " + array.length() + ".");
            }
            return new Place.OfElement(array, index);
        }
        if (!(tree instanceof IdentifierTree identifier)) return null;
        String name = identifier.getName().toString();
        if (isSelf(name) && frame.live().thisObject() != null) return new Place.Fixed(name, frame.live().thisObject());
        Place variable = names.variable(name);
        if (variable == null) throw names.unknown(name);
        return variable;
    }

    private static boolean isSelf(String name) {
        return name.equals("this") || name.equals("super");
    }

    private Place member(MemberSelectTree select) throws Exception {
        String name = select.getIdentifier().toString();
        if (name.equals("class")) return new Place.Fixed(name, type(select.getExpression()).classObject());
        Names.Owner owner = owner(select.getExpression());
        if (name.equals("this")) {
            for (Names.Owner outer : names.owners(name)) {
                if (outer.type().equals(owner.type()) && outer.self() != null) {
                    return new Place.Fixed(name, outer.self());
                }
            }
        }
        if (name.equals("length") && owner.self() instanceof ArrayReference array) {
            return new Place.Fixed(name, frame.session().vm.mirrorOf(array.length()));
        }
        Field field = owner.type().fieldByName(name);
        if (field == null || !field.isStatic() && owner.self() == null) {
            throw new Failure(
                    owner.type().name() + " has no " + (owner.self() == null ? "static " : "") + "field " + name + ".");
        }
        return new Place.OfField(field.isStatic() ? null : owner.self(), field);
    }

    /** What stands before a dot: a class, or an object. */
    private Names.Owner owner(Tree tree) throws Exception {
        ReferenceType named = namedType(tree);
        if (named != null) return new Names.Owner(named, null);
        ObjectReference object = object(value(tree), tree);
        boolean isSuper = tree instanceof IdentifierTree identifier && identifier.getName().contentEquals("super");
        return new Names.Owner(isSuper ? ((ClassType) frame.type()).superclass() : object.referenceType(), object);
    }

    /** The class that a dotted name means, unless it starts with a variable. */
    ReferenceType namedType(Tree tree) throws Exception {
        Tree first = tree;
        while (first instanceof MemberSelectTree select) first = select.getExpression();
        if (!(first instanceof IdentifierTree) || isSelf(first.toString())) return null;
        return names.variable(first.toString()) == null ? names.type(tree.toString()) : null;
    }

    private ObjectReference object(Object value, Tree tree) {
        if (value == null) throw new Failure("java.lang.NullPointerException: " + tree + " is null");
        if (Heap.remote(frame.session(), value) instanceof ObjectReference object) return object;
        throw new Failure(tree + " is of type " + Types.nameOf(value) + ", not an object.");
    }

    String typeName(Tree tree) throws Exception {
        if (tree instanceof ArrayTypeTree array) return typeName(array.getType()) + "[]";
        return tree instanceof PrimitiveTypeTree ? tree.toString() : type(tree).name();
    }

    ReferenceType type(Tree tree) throws Exception {
        if (tree instanceof ParameterizedTypeTree generic) return type(generic.getType());
        ReferenceType type = tree instanceof ArrayTypeTree ? names.load(typeName(tree)) : names.type(tree.toString());
        if (type == null) throw new Failure("Cannot find the class " + tree + ". Give its full name.");
        return type;
    }

    private Object binary(BinaryTree tree) throws Exception {
        Object left = value(tree.getLeftOperand());
        return switch (tree.getKind()) {
            case CONDITIONAL_AND -> Operators.truth(left) && Operators.truth(value(tree.getRightOperand()));
            case CONDITIONAL_OR -> Operators.truth(left) || Operators.truth(value(tree.getRightOperand()));
            default -> Operators.binary(frame, tree.getKind().name(), left, value(tree.getRightOperand()));
        };
    }

    private Object unary(UnaryTree tree) throws Exception {
        String operator = tree.getKind().name();
        if (!operator.endsWith("CREMENT")) return Operators.unary(operator, value(tree.getExpression()));
        Place place = place(tree.getExpression());
        Object old = Heap.local(place.get());
        Object updated = update(place, "PLUS", old, operator.endsWith("INCREMENT") ? 1 : -1);
        return operator.startsWith("PREFIX") ? updated : old;
    }

    private Object update(Place place, String operator, Object old, Object operand) throws Exception {
        Object result = Operators.binary(frame, operator, old, operand);
        calls.store(place, result instanceof String ? result : Operators.cast(result, Types.nameOf(Heap.unboxed(old))));
        return Heap.local(place.get());
    }

    private Object choose(ConditionalExpressionTree tree) throws Exception {
        boolean first = Operators.truth(value(tree.getCondition()));
        Object chosen = value(first ? tree.getTrueExpression() : tree.getFalseExpression());
        Tree other = first ? tree.getFalseExpression() : tree.getTrueExpression();
        if (!Operators.isNumber(chosen) || !isPure(other)) return chosen;
        // The branch that is not taken has its say in the type: true ? 1 : 2.0 is 1.0.
        try {
            String type = Operators.promoted(chosen, value(other));
            return type.equals("int") ? chosen : Operators.cast(chosen, type);
        } catch (Failure notANumber) {
            return chosen;
        }
    }

    private static boolean isPure(Tree tree) {
        if (tree instanceof ParenthesizedTree inner) return isPure(inner.getExpression());
        if (tree instanceof MemberSelectTree select) return isPure(select.getExpression());
        if (tree instanceof TypeCastTree cast) return isPure(cast.getExpression());
        if (tree instanceof BinaryTree binary) {
            return isPure(binary.getLeftOperand()) && isPure(binary.getRightOperand());
        }
        return tree instanceof LiteralTree || tree instanceof IdentifierTree;
    }

    private Object cast(Object value, String type) throws Exception {
        if (Types.isPrimitive(type)) return Operators.cast(value, type);
        Object object = Types.isPrimitive(Types.nameOf(value)) ? calls.box(value) : value;
        if (Types.converts(frame.session().vm, Types.nameOf(object), type, false)) return object;
        throw new Failure("java.lang.ClassCastException: " + Types.nameOf(object) + " cannot be cast to " + type);
    }

    /** {@code implied} is the type of an inner pair of braces. */
    private Object array(NewArrayTree tree, String implied) throws Exception {
        if (tree.getDimensions().size() > 1) {
            throw new Failure("Not supported in expressions: more than one array length.");
        }
        String type = tree.getType() == null ? implied : typeName(tree.getType()) + "[]";
        if (type == null || !type.endsWith("[]")) throw new Failure("Name the array's type, as in new int[] {1, 2}.");
        if (tree.getInitializers() == null) {
            return calls.array(type, Operators.index(value(tree.getDimensions().get(0))), List.of());
        }
        List<Object> items = new ArrayList<>();
        for (Tree item : tree.getInitializers()) {
            items.add(item instanceof NewArrayTree inner ? array(inner, Types.componentOf(type)) : value(item));
        }
        return calls.array(type, items.size(), items);
    }

    private Object call(MethodInvocationTree tree) throws Exception {
        if (tree.getMethodSelect() instanceof MemberSelectTree select) {
            Names.Owner owner = owner(select.getExpression());
            boolean exact = owner.self() != null && !owner.type().equals(owner.self().referenceType());
            return calls.call(owner.type(), owner.self(), select.getIdentifier().toString(),
                    arguments(tree.getArguments()), exact);
        }
        String name = tree.getMethodSelect().toString();
        Names.Owner owner = names.ownerOfMethod(name);
        return calls.call(owner.type(), owner.self(), name, arguments(tree.getArguments()), false);
    }

    private List<Calls.Argument> arguments(List<? extends Tree> trees) throws Exception {
        List<Calls.Argument> arguments = new ArrayList<>();
        for (Tree tree : trees) {
            Place place = placeOrNull(tree);
            if (place != null) arguments.add(new Calls.Argument(Heap.local(place.get()), place.typeName()));
            else if (tree instanceof TypeCastTree cast) {
                arguments.add(new Calls.Argument(value(tree), typeName(cast.getType())));
            }
            else arguments.add(Calls.Argument.of(value(tree)));
        }
        return arguments;
    }
}
