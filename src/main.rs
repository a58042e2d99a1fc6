//! The `mcp-debugger` program: a command line over the library.

mod cli;

fn main() -> std::process::ExitCode {
    mcp_debugger::share_heap();
    cli::run()
}
