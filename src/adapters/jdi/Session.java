// The parts that work on one connected JVM, and which of them answers each request.

import com.sun.jdi.ReferenceType;
import com.sun.jdi.VirtualMachine;
import com.sun.jdi.request.EventRequest;
import com.sun.jdi.request.EventRequestManager;
import com.sun.jdi.request.StepRequest;
import java.util.Map;
import java.util.concurrent.BlockingDeque;

final class Session {
    final VirtualMachine vm;
    final EventRequestManager requests;
    final Wire wire;
    final Sources sources;
    final Invoker invoker;
    final Breakpoints breakpoints;
    final Exceptions exceptions;
    final Watchpoints watchpoints;
    final Stacks stacks;
    final Variables variables;
    final Children children;
    final Observer observer;
    final SourceLauncher sourceLauncher;
    final Control control;
    /** Null until {@link Lambdas} has loaded it into the program. */
    ReferenceType interpreter;

    Session(VirtualMachine vm, Wire wire, BlockingDeque<Object> inbox, Json settings) {
        this.vm = vm;
        this.wire = wire;
        requests = vm.eventRequestManager();
        sources = new Sources(settings);
        invoker = new Invoker(this, inbox);
        breakpoints = new Breakpoints(this, settings.get("stopOnEntry").flag(false));
        exceptions = new Exceptions(this, settings.get("stopsAtFailedTests").flag(false));
        watchpoints = new Watchpoints(this);
        stacks = new Stacks(this);
        variables = new Variables(this);
        children = new Children(this, settings);
        observer = new Observer(this);
        sourceLauncher = new SourceLauncher(this);
        control = new Control(this, settings.get("justMyCode").flag(true));
    }

    /** Every event suspends its own thread only. {@link Control} suspends the rest once it has decided to stop. */
    <T extends EventRequest> T enable(T request) {
        request.setSuspendPolicy(EventRequest.SUSPEND_EVENT_THREAD);
        request.enable();
        return request;
    }

    /** Does all that can be done now, and returns the milliseconds after which there may be more. */
    long advance() {
        return Math.min(control.advance(), observer.advance());
    }

    Map<String, Object> answer(String command, Json arguments) throws Exception {
        variables.setContentBudget(arguments.get("mcpContent").count());
        return switch (command) {
            case "setBreakpoints" -> breakpoints.setLines(arguments);
            case "setFunctionBreakpoints" -> breakpoints.setFunctions(arguments);
            case "setExceptionBreakpoints" -> exceptions.set(arguments);
            case "dataBreakpointInfo" -> watchpoints.describe(arguments);
            case "setDataBreakpoints" -> watchpoints.set(arguments);
            case "configurationDone" -> control.begin();
            case "continue" -> control.proceed();
            case "pause" -> control.pause(arguments);
            case "next" -> control.step(arguments, StepRequest.STEP_OVER);
            case "stepIn" -> control.step(arguments, StepRequest.STEP_INTO);
            case "stepOut" -> control.step(arguments, StepRequest.STEP_OUT);
            case "threads" -> stacks.threads();
            case "stackTrace" -> stacks.trace(arguments);
            case "exceptionInfo" -> exceptions.describe(control.stop());
            case "scopes" -> variables.scopes(arguments);
            case "variables" -> variables.children(arguments);
            case "evaluate" -> control.evaluate(arguments);
            case "mcpDump" -> stacks.dump();
            case "mcpRedefine" -> HotSwap.redefine(this, arguments);
            case "mcpObserve" -> observer.observe(arguments);
            case "mcpRecordCall" -> observer.recordCall(arguments);
            case "mcpFlush" -> observer.flush();
            default -> throw new Failure("The Java adapter does not support " + command + ".");
        };
    }
}
