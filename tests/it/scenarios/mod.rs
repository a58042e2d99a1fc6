//! The scenario table: each scenario runs against each real adapter, on the same program, and asserts the same values.

pub mod adapters;
mod breakpoints;
mod cell;
mod control;
pub mod stage;
mod values;

use adapters::Adapter;

/// Makes a test `ADAPTER::SCENARIO` for every pair, which also checks that pair's cell in the manual.
macro_rules! table {
    (adapters: [$($module:ident = $adapter:ident),* $(,)?], scenarios: $scenarios:tt) => {
        const ADAPTERS: &[&Adapter] = &[$(&adapters::$adapter),*];
        const TITLES: &[&str] = table!(@titles $scenarios);
        $(mod $module { table!(@tests $adapter $scenarios); })*
    };
    (@titles [$($file:ident::$name:ident = $title:literal),* $(,)?]) => { &[$($title),*] };
    (@tests $adapter:ident [$($file:ident::$name:ident = $title:literal),* $(,)?]) => {$(
        #[test]
        fn $name() {
            if let Some(stage) = super::stage::Stage::new(&super::adapters::$adapter) {
                super::cell::assert_in_manual($title, stage.adapter, super::$file::$name(&stage));
            }
        }
    )*};
}

table! {
    adapters: [
        python = PYTHON, debugpy = DEBUGPY, javascript = JAVASCRIPT, node20 = NODE20, js_debug = JS_DEBUG, go = GO,
        rust = RUST, c = C, cpp = CPP, gdb = GDB, ruby = RUBY, java = JAVA, dotnet = DOTNET,
    ],
    scenarios: [
        breakpoints::line_breakpoint = "Line breakpoints",
        breakpoints::statement_breakpoint = "Statement breakpoints",
        breakpoints::odd_source = "Odd paths, links and CRLF",
        breakpoints::function_breakpoint = "Function breakpoints",
        breakpoints::condition = "A condition, at pass 7,312",
        breakpoints::hit_counts = "Hit counts",
        breakpoints::logpoints = "Logpoints (lines checked)",
        breakpoints::breakpoint_while_running = "A breakpoint set while running",
        breakpoints::missed_breakpoints = "Why a breakpoint was missed",
        control::stop_on_entry = "Stop on entry; run to a line",
        control::steps = "Step over, into and out",
        control::pause = "Pause",
        values::locals = "Locals and their fields",
        values::evaluate = "Evaluate",
        values::caller_frame = "A caller's frame",
        values::set_variable = "Set a variable",
        values::trace_values = "`trace_values`",
        values::trace_function = "`trace_function`",
        control::stdin = "Stdin, given or live",
        control::exact_output = "Exact stdout and stderr",
        control::exit_code = "Exit code",
        control::crash = "A crash, in the user's frame",
        control::restart = "Restart",
        control::close = "Close leaves no process",
    ]
}
