//! Sets up the log, which goes to stderr or a file and never to stdout.

use std::fs::{self, File};
use std::io;
use std::path::Path;

use env_logger::{Builder, Target};
use log::LevelFilter;

use super::args::{Options, log_level};
use super::{Fallible, variable};

pub fn start(options: &Options) -> Fallible<()> {
    let mut builder = Builder::new();
    builder.filter_level(LevelFilter::Warn);
    match (options.log_level, variable("DEBUG_MCP_LOG_LEVEL"), variable("RUST_LOG")) {
        (Some(level), ..) => builder.filter_level(level),
        (_, Some(name), _) => builder.filter_level(log_level(&name).map_err(|e| format!("DEBUG_MCP_LOG_LEVEL: {e}"))?),
        (_, _, Some(filters)) => builder.parse_filters(&filters),
        _ => &mut builder,
    };
    if let Some(path) = &options.log_file {
        let file = open(path).map_err(|cause| format!("Cannot open the log file {}: {cause}", path.display()))?;
        builder.target(Target::Pipe(Box::new(file)));
    }
    Ok(builder.format_timestamp_millis().try_init()?)
}

fn open(path: &Path) -> io::Result<File> {
    path.parent().map_or(Ok(()), fs::create_dir_all)?;
    mcp_debugger::create_private(path)
}
