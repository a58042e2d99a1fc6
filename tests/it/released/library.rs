//! The public Rust items. A change to a signature or a lost trait fails to compile.

use std::fmt::{Debug, Display};
use std::io;
use std::net::SocketAddr;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::path::{Path, PathBuf};
use std::time::Duration;

use mcp_debugger::{Config, Debugger, Error, HttpOptions, HttpServer, Reply};
use serde_json::{Value, json};

const _: fn(&Path) -> Result<Value, Error> = mcp_debugger::check_rust_binary;
const _: fn() = mcp_debugger::watchdog;
const _: fn() -> io::Error = mcp_debugger::stand_in;
const _: fn() = mcp_debugger::share_heap;
const _: fn() -> Config = Config::from_env;
const _: fn(&mut Config, &Path) -> Result<(), Error> = Config::load;
const _: fn(Config) -> Debugger = Debugger::new;
const _: fn(&Debugger) -> &Value = Debugger::tools;
const _: fn(&Debugger, &str, Value) -> Reply = Debugger::call;
const _: fn(&Debugger) = Debugger::shutdown;
const _: fn(&Debugger) -> Value = Debugger::doctor;
const _: fn(&Debugger, &str) -> Result<String, Error> = Debugger::install;
const _: fn(&Debugger, &HttpOptions) -> Result<HttpServer, Error> = HttpServer::start;
const _: fn(&HttpServer) -> SocketAddr = HttpServer::address;

/// Generic, so that a stricter bound on either stream fails too.
fn serve(debugger: &Debugger, reader: impl io::Read, writer: impl io::Write + Send + 'static) -> Result<(), Error> {
    mcp_debugger::serve(debugger, reader, writer)
}

macro_rules! implements {
    ($type:ty: $($bounds:tt)+) => {
        const _: () = {
            const fn check<T: Send + Sync + Unpin + 'static + $($bounds)+>() {}
            check::<$type>();
        };
    };
}

implements!(Config: Clone + Debug + Default);
implements!(Debugger: Clone + Debug);
implements!(Reply: Clone + Debug + Display + PartialEq + UnwindSafe + RefUnwindSafe);
implements!(Error: Clone + Debug + Display + Eq + std::error::Error + UnwindSafe + RefUnwindSafe);
implements!(HttpOptions: Clone + Default + UnwindSafe + RefUnwindSafe);
implements!(HttpServer: Debug);

#[test]
fn public_fields_keep_their_types_and_defaults() {
    let config = Config::default();
    let switches: [bool; 3] = [config.compact_tools, config.redact, config.explicit_variables];
    assert_eq!(switches, [false, true, false]);
    let paths: [&Option<PathBuf>; 3] = [&config.watchdog, &config.stand_in, &config.workspace_root];
    assert_eq!(paths, [&None; 3]);
    let disabled: &Vec<String> = &config.disabled_languages;
    assert!(disabled.is_empty());

    let HttpOptions { host, port, token, allowed_origins, allowed_hosts, idle_timeout, mode, .. } = Default::default();
    let address: (String, u16, String) = (host, port, mode);
    assert_eq!(address, ("127.0.0.1".to_owned(), 3001, "http".to_owned()));
    let access: (Option<String>, [Vec<String>; 2]) = (token, [allowed_origins, allowed_hosts]);
    assert_eq!(access, Default::default());
    assert_eq!(idle_timeout, Some(Duration::from_secs(1800)));

    let debugger = Debugger::new(config);
    let reply = debugger.call("list_debug_sessions", json!({}));
    let text = reply.to_string();
    let fields: (Value, bool) = (reply.body, reply.success);
    assert_eq!(fields, (serde_json::from_str(&text).unwrap(), true));
    assert_eq!(serve(&debugger, io::empty(), io::sink()), Ok(()));
}
