//! What the server teaches an agent: from a symptom to the tool that answers it in one call.

pub const INSTRUCTIONS: &str = "\
A real debugger for Python, JavaScript/TypeScript, Go, Rust, C/C++, Ruby, Java and .NET. Give commands as you would \
type them. Pick the tool by symptom; each answers in one call, with no print statements:
- A test fails: explain_failure, with the failing command. It ranks the functions likely at fault, with their calls. \
Give a suspect's function and call, and the failure's test, to trace_function for that very call.
- The program crashes, or you want to look around at the failure: debug_command stops there, with the stack and locals.
- Where did this value come from, or what was called? trace_calls, with `value`.
- What are these values each time this line runs? trace_values.
- A function returns the wrong thing: trace_function shows each line and what it changed.
- One input or checkout passes and another fails: compare_runs.
- Who changes this value? Stop with debug_command, then watch_value.
- It hangs: debug_command with a short waitMs, then diagnose_hang.
- A fault on pass N, or in a server: debug_command with a breakpoint (condition or hitCondition), or with \
breakOnExceptions:\"requests\" for a 500. A launch returns once the server listens; send the request, then wait_for_stop.
Every tool that runs the program gives a stop report, so you rarely need to ask for the stack or locals. Address a \
breakpoint by `statement`, the line's text. If one never stopped the program, the last report says `why`. \
sessionId may be left out while one session exists. Close sessions with close_debug_session.";

/// The guide, which is also the skill and the prompt.
pub const WORKFLOW: &str = include_str!("../../docs/guide.md");
