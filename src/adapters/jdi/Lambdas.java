// Evaluates an expression that needs a lambda or a method reference, by handing it to McpInterpreter in the program.
//
// The names of the frame are resolved here. The code is lists in brackets, whose constants are indexes into an array.

import com.sun.jdi.ArrayReference;
import com.sun.jdi.ClassObjectReference;
import com.sun.jdi.ObjectReference;
import com.sun.jdi.ReferenceType;
import com.sun.jdi.StringReference;
import com.sun.jdi.Value;
import com.sun.source.tree.ArrayAccessTree;
import com.sun.source.tree.ArrayTypeTree;
import com.sun.source.tree.AssignmentTree;
import com.sun.source.tree.BinaryTree;
import com.sun.source.tree.BlockTree;
import com.sun.source.tree.CompoundAssignmentTree;
import com.sun.source.tree.ConditionalExpressionTree;
import com.sun.source.tree.ExpressionStatementTree;
import com.sun.source.tree.IdentifierTree;
import com.sun.source.tree.IfTree;
import com.sun.source.tree.InstanceOfTree;
import com.sun.source.tree.LambdaExpressionTree;
import com.sun.source.tree.LiteralTree;
import com.sun.source.tree.MemberReferenceTree;
import com.sun.source.tree.MemberSelectTree;
import com.sun.source.tree.MethodInvocationTree;
import com.sun.source.tree.NewArrayTree;
import com.sun.source.tree.NewClassTree;
import com.sun.source.tree.ParameterizedTypeTree;
import com.sun.source.tree.ParenthesizedTree;
import com.sun.source.tree.PrimitiveTypeTree;
import com.sun.source.tree.ReturnTree;
import com.sun.source.tree.Tree;
import com.sun.source.tree.TypeCastTree;
import com.sun.source.tree.UnaryTree;
import com.sun.source.tree.VariableTree;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;

final class Lambdas {
    /** The version of Java 17's class files. The injected classes need nothing newer, whichever JDK compiled them. */
    private static final byte CLASS_VERSION = 61;

    private final Frame frame;
    private final Evaluator evaluator;
    private final Names names;
    private final Calls calls;
    private final List<Object> constants = new ArrayList<>();
    /** The parameters and variables of the lambdas around the tree that is being written. */
    private final List<String> locals = new ArrayList<>();
    private boolean returnsValue;

    Lambdas(Frame frame, Evaluator evaluator) {
        this.frame = frame;
        this.evaluator = evaluator;
        names = new Names(frame);
        calls = new Calls(frame);
    }

    static boolean isFunction(Tree tree) {
        if (tree instanceof ParenthesizedTree inner) return isFunction(inner.getExpression());
        if (tree instanceof ConditionalExpressionTree choice) {
            return isFunction(choice.getTrueExpression()) || isFunction(choice.getFalseExpression());
        }
        return tree instanceof LambdaExpressionTree || tree instanceof MemberReferenceTree;
    }

    /** Whether the tree itself gives one of them its type. */
    static boolean takesFunction(Tree tree) {
        if (tree instanceof TypeCastTree cast) return isFunction(cast.getExpression());
        List<? extends Tree> arguments = List.of();
        if (tree instanceof MethodInvocationTree call) arguments = call.getArguments();
        if (tree instanceof NewClassTree creation) arguments = creation.getArguments();
        return arguments.stream().anyMatch(Lambdas::isFunction);
    }

    Object evaluate(Tree tree) throws Exception {
        return run(code(tree));
    }

    /** The object for a lambda or a method reference that is assigned to a variable of that type. */
    Object evaluateAs(Tree function, String type) throws Exception {
        ReferenceType loaded = names.load(type);
        if (loaded == null) throw new Failure("Cannot load the class " + type + ".");
        return run(list("cast", type(loaded), code(function)));
    }

    private Object run(String code) throws Exception {
        ReferenceType interpreter = interpreter();
        ArrayReference given = calls.array("java.lang.Object[]", constants.size(), constants);
        ArrayReference result = (ArrayReference) call(interpreter, null, "run", code, given);
        Value value = frame.session().invoker.pin(result.getValue(0));
        if (!(result.getValue(1) instanceof StringReference primitive)) return value;
        return primitive.value().equals("void") ? frame.session().vm.mirrorOfVoid() : Heap.unboxed(value);
    }

    /** It has a class loader of its own, so that the program cannot see it. */
    private ReferenceType interpreter() throws Exception {
        Session session = frame.session();
        if (session.interpreter != null) return session.interpreter;
        if (Integer.parseInt(session.vm.version().replaceFirst("\\D.*", "")) < 17) {
            throw new Failure("Lambdas and method references need the program to run on Java 17 or later.");
        }
        ReferenceType loaders = session.vm.classesByName("java.security.SecureClassLoader").get(0);
        ObjectReference loader = (ObjectReference) call(loaders, null, Calls.CONSTRUCTOR, (Object) null);
        ReferenceType interpreter = null;
        for (Class<?> host : List.of(McpArithmetic.class, McpMembers.class, McpInterpreter.class)) {
            for (Class<?> member : host.getNestMembers()) {
                ArrayReference bytes = classFile(member);
                Object defined = call(loaders, loader, "defineClass", member.getName(), bytes, 0, bytes.length());
                if (member == McpInterpreter.class) interpreter = ((ClassObjectReference) defined).reflectedType();
            }
        }
        names.forName(McpInterpreter.class.getName(), interpreter.classLoader());
        loader.disableCollection();
        session.interpreter = interpreter;
        return interpreter;
    }

    private ArrayReference classFile(Class<?> type) throws Exception {
        byte[] bytes;
        try (InputStream file = ClassLoader.getSystemResourceAsStream(type.getName() + ".class")) {
            bytes = file.readAllBytes();
        }
        bytes[7] = CLASS_VERSION;
        List<Value> values = new ArrayList<>();
        for (byte each : bytes) values.add(frame.session().vm.mirrorOf(each));
        ArrayReference array = calls.array("byte[]", bytes.length, List.of());
        array.setValues(values);
        return array;
    }

    private Object call(ReferenceType type, ObjectReference self, String name, Object... values) throws Exception {
        List<Calls.Argument> arguments = new ArrayList<>();
        for (Object value : values) arguments.add(Calls.Argument.of(value));
        return calls.call(type, self, name, arguments, false);
    }

    private static String list(String... words) {
        return "( " + String.join(" ", words) + " )";
    }

    private String index(Object constant) {
        constants.add(constant);
        return Integer.toString(constants.size() - 1);
    }

    private String constant(Object value, String type) {
        return list("constant", index(value), type);
    }

    private String type(ReferenceType type) {
        return list("type", index(type.classObject()));
    }

    private String type(Tree tree) throws Exception {
        return tree instanceof PrimitiveTypeTree ? tree.toString() : type(evaluator.type(tree));
    }

    private String code(List<? extends Tree> trees) throws Exception {
        List<String> parts = new ArrayList<>();
        for (Tree tree : trees) parts.add(code(tree));
        return String.join(" ", parts);
    }

    private String code(Tree tree) throws Exception {
        String kind = tree.getKind().name();
        if (tree instanceof ParenthesizedTree inner) return code(inner.getExpression());
        if (tree instanceof LiteralTree literal) {
            Object value = literal.getValue();
            return value instanceof String ? list("text", index(value)) : constant(value, Types.nameOf(value));
        }
        if (tree instanceof IdentifierTree) return variable(tree);
        if (tree instanceof MemberSelectTree select) {
            String name = select.getIdentifier().toString();
            boolean isKeyword = name.equals("class") || name.equals("this");
            return isKeyword ? variable(tree) : list("field", owner(select.getExpression()), name);
        }
        if (tree instanceof ArrayAccessTree access) {
            return list("index", code(access.getExpression()), code(access.getIndex()));
        }
        if (tree instanceof BinaryTree binary) {
            return list(kind, code(binary.getLeftOperand()), code(binary.getRightOperand()));
        }
        if (tree instanceof UnaryTree unary) {
            if (!kind.endsWith("CREMENT")) return list(kind, code(unary.getExpression()));
            return list(kind.startsWith("POSTFIX") ? "postfix" : "update", assigned(unary.getExpression()),
                    constant(1, "int"), kind.endsWith("INCREMENT") ? "PLUS" : "MINUS");
        }
        if (tree instanceof AssignmentTree assignment) {
            return list("assign", assigned(assignment.getVariable()), code(assignment.getExpression()));
        }
        if (tree instanceof CompoundAssignmentTree assignment) {
            return list("update", assigned(assignment.getVariable()), code(assignment.getExpression()),
                    kind.replace("_ASSIGNMENT", ""));
        }
        if (tree instanceof ConditionalExpressionTree choice) {
            return list("choose", code(choice.getCondition()), code(choice.getTrueExpression()),
                    code(choice.getFalseExpression()));
        }
        if (tree instanceof TypeCastTree cast) return list("cast", type(cast.getType()), code(cast.getExpression()));
        if (tree instanceof InstanceOfTree test && test.getPattern() == null) {
            return list("instanceof", type(test.getType()), code(test.getExpression()));
        }
        if (tree instanceof MethodInvocationTree call) return call(call);
        if (tree instanceof NewClassTree creation && creation.getClassBody() == null) {
            return list("call", type(creation.getIdentifier()), "new", code(creation.getArguments()));
        }
        if (tree instanceof NewArrayTree array && array.getType() != null && array.getDimensions().size() < 2) {
            String type = type(names.load(evaluator.typeName(array.getType()) + "[]"));
            return array.getInitializers() == null ? list("call", type, "new", code(array.getDimensions()))
                                                   : list("items", type, code(array.getInitializers()));
        }
        if (tree instanceof MemberReferenceTree reference) {
            boolean creates = reference.getMode() == MemberReferenceTree.ReferenceMode.NEW;
            return list("reference", owner(reference.getQualifierExpression()),
                    creates ? "new" : reference.getName().toString());
        }
        return tree instanceof LambdaExpressionTree lambda ? lambda(lambda) : statement(tree);
    }

    private String statement(Tree tree) throws Exception {
        if (tree instanceof ExpressionStatementTree statement) return code(statement.getExpression());
        if (tree instanceof BlockTree block) {
            int outer = locals.size();
            String code = list("block", code(block.getStatements()));
            locals.subList(outer, locals.size()).clear();
            return code;
        }
        if (tree instanceof ReturnTree end) {
            returnsValue |= end.getExpression() != null;
            return end.getExpression() == null ? list("return") : list("return", code(end.getExpression()));
        }
        if (tree instanceof IfTree choice) {
            return list("if", code(choice.getCondition()), code(choice.getThenStatement()),
                    choice.getElseStatement() == null ? list("block") : code(choice.getElseStatement()));
        }
        if (tree instanceof VariableTree variable && variable.getInitializer() != null) {
            String value = code(variable.getInitializer());
            if (variable.getType() != null) value = list("cast", type(variable.getType()), value);
            locals.add(variable.getName().toString());
            return list("declare", variable.getName().toString(), value);
        }
        String kind = tree.getKind().name().toLowerCase(Locale.ROOT).replace('_', ' ');
        if (tree instanceof InstanceOfTree) kind = "pattern";
        if (tree instanceof NewClassTree) kind = "anonymous class";
        if (tree instanceof NewArrayTree) kind = "nested or untyped array initializer";
        if (tree instanceof VariableTree) kind = "variable without a value";
        throw new Failure("Not supported in a call that takes a lambda: " + kind + ".");
    }

    private String lambda(LambdaExpressionTree tree) throws Exception {
        int outer = locals.size();
        boolean outerReturnsValue = returnsValue;
        returnsValue = false;
        for (VariableTree parameter : tree.getParameters()) locals.add(parameter.getName().toString());
        String parameters = list("parameters", String.join(" ", locals.subList(outer, locals.size())));
        String body = code(tree.getBody());
        String shape = returnsValue ? "valued" : "void";
        if (!(tree.getBody() instanceof BlockTree)) {
            boolean isStatement = body.matches("(?s)\\( (call|assign|update|postfix) .*");
            shape = isStatement ? "either" : "valued";
            body = list("return", body);
        }
        locals.subList(outer, locals.size()).clear();
        returnsValue = outerReturnsValue;
        return list("lambda", shape, parameters, body);
    }

    /** A field is read when the code runs; a variable of the frame is captured, as by any lambda. */
    private String variable(Tree tree) throws Exception {
        String name = tree.toString();
        if (locals.contains(name)) return list("local", name);
        if (name.equals("super")) throw new Failure("Not supported in a call that takes a lambda: super.");
        Place place = evaluator.placeOrNull(tree);
        if (!(place instanceof Place.OfField field)) return constant(Heap.local(place.get()), place.typeName());
        ReferenceType holder = field.field().declaringType();
        String owner = field.owner() == null ? type(holder) : constant(field.owner(), holder.name());
        return list("field", owner, field.field().name());
    }

    private String assigned(Tree tree) throws Exception {
        String code = code(tree);
        if (code.matches("(?s)\\( (local|field|index) .*")) return code;
        throw new Failure("A lambda cannot assign to " + tree + ", which is not its own variable, a field or an item.");
    }

    private String owner(Tree tree) throws Exception {
        if (tree instanceof ArrayTypeTree || tree instanceof ParameterizedTypeTree) return type(tree);
        Tree first = tree;
        while (first instanceof MemberSelectTree select) first = select.getExpression();
        ReferenceType named = locals.contains(first.toString()) ? null : evaluator.namedType(tree);
        return named != null ? type(named) : code(tree);
    }

    private String call(MethodInvocationTree tree) throws Exception {
        if (tree.getMethodSelect() instanceof MemberSelectTree select) {
            return list("call", owner(select.getExpression()), select.getIdentifier().toString(),
                    code(tree.getArguments()));
        }
        String name = tree.getMethodSelect().toString();
        Names.Owner owner = names.ownerOfMethod(name);
        String target = owner.self() == null ? type(owner.type()) : constant(owner.self(), owner.type().name());
        return list("call", target, name, code(tree.getArguments()));
    }
}
