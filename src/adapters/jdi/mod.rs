//! Our adapter for the JVM. It is written in Java, on the JDK's debug interface, and starts at `Main.java`.
//!
//! It dials the socket that its first argument names, once for each JVM. With [`LISTEN`] as a second argument,
//! it prints a port, and dials for each JVM that calls that port. Private to it are these arguments:
//!
//! | Request | Arguments |
//! |---|---|
//! | Both | `sourcePaths`, the roots of package trees; `searchPaths`, searched where those fail; `justMyCode` |
//! | `launch` | `command`, `args`, `cwd`, `env`, `stopOnEntry`, [`limits`], `hasGate` if the server sees to JVMs behind other programs, and `compile: {file, options, mainClass}` for a source file |
//! | `attach` | `processId`, or `host` and `port`; `timeout`, in milliseconds; `stopsAtFailedTests`, which holds without any exception filter. For a JVM that has called, only `stopOnEntry`. |

mod compile;
mod dialect;

use serde_json::Value;

pub use compile::{Jdk, Next, prepare};
pub use dialect::JdiDialect;

use crate::json::json;
use crate::os::{MAX_CHILDREN_AT_ONCE, MAX_CHILDREN_IN_ALL};

pub const LISTEN: &str = "listen";
/// With a port after it, the option that makes a JVM call the adapter and wait.
pub const AGENT: &str = "-agentlib:jdwp=transport=dt_socket,server=n,suspend=y,address=127.0.0.1:";

/// The limits that all adapters share, for the argument `limits`.
pub fn limits() -> Value {
    json!({"childrenAtOnce": MAX_CHILDREN_AT_ONCE, "childrenInAll": MAX_CHILDREN_IN_ALL})
}
