//! What the server teaches an agent: from a symptom to the tool that answers it in one call.

pub const INSTRUCTIONS: &str = "\
A real debugger for Python, JavaScript/TypeScript, Go, Rust, C/C++, Ruby, Java and .NET. Give commands as you would \
type them. Pick the tool by symptom; each answers in one call, with no print statements:
- A test fails or the program crashes: debug_command. It stops at the failure, with the message, stack and locals.
- What are these values each time this line runs? trace_values.
- A function returns the wrong thing: trace_function shows each line and what it changed.
- One input passes and another fails: compare_runs.
- Who changes this value? Stop with debug_command, then watch_value.
- It hangs: debug_command with a short waitMs, then diagnose_hang.
- A fault on pass N, or in a server: debug_command with a breakpoint (condition or hitCondition). A launch returns \
once the server listens; send the request, then wait_for_stop.
Every tool that runs the program gives a stop report, so you rarely need to ask for the stack or locals. Address a \
breakpoint by `statement`, the line's text. If one never stopped the program, the last report says `why`. \
sessionId may be left out while one session exists. Close sessions with close_debug_session.";

pub const WORKFLOW: &str = include_str!("../../docs/guide.md");
