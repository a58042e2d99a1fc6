//! Our adapter for the JVM. It is written in Java, on the JDK's debug interface, and starts at `Main.java`.
//!
//! It dials the socket that its one argument names, once for each JVM. Private to it are these arguments:
//!
//! | Request | Arguments |
//! |---|---|
//! | Both | `sourcePaths`, the roots of package trees; `searchPaths`, searched where those fail; `justMyCode` |
//! | `launch` | `command`, `args`, `cwd`, `env`, `stopOnEntry`, [`limits`], and `compile: {file, options, mainClass}` for a source file |
//! | `attach` | `processId`, or `host` and `port`; `timeout`, in milliseconds |

mod compile;
mod dialect;

use serde_json::{Value, json};

pub use compile::{Jdk, Next, prepare};
pub use dialect::JdiDialect;

use crate::os::{MAX_CHILDREN_AT_ONCE, MAX_CHILDREN_IN_ALL};

/// The limits that all adapters share, for the argument `limits`.
pub fn limits() -> Value {
    json!({"childrenAtOnce": MAX_CHILDREN_AT_ONCE, "childrenInAll": MAX_CHILDREN_IN_ALL})
}
