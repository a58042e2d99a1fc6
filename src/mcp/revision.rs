//! The protocol's revisions, and which of its two eras a request belongs to.

use serde_json::Value;

use super::jsonrpc::{Failure, INVALID_PARAMS, Request};
use crate::json::json;

/// The stateless revision: no handshake, and every request describes its client.
pub const MODERN: &str = "2026-07-28";
/// The revisions that begin with `initialize`, newest first.
pub const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];
pub const LAST_WITH_BATCHES: &str = "2025-03-26";

pub const UNSUPPORTED_VERSION: i32 = -32022;

const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
const SERVER_KEY: &str = "io.modelcontextprotocol/serverInfo";

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Era {
    Legacy,
    Modern,
}

impl Era {
    /// Decided for each request, not each connection: clients probe with one era and fall back to the other.
    pub fn of(request: &Request) -> Self {
        let versioned = request.params["_meta"].get(VERSION_KEY).is_some();
        if versioned || request.method == "server/discover" { Self::Modern } else { Self::Legacy }
    }

    /// Adds what this era wants in every result.
    pub fn complete(self, mut result: Value) -> Value {
        if self == Self::Modern {
            result["resultType"] = "complete".into();
            result["_meta"][SERVER_KEY] = server_info();
        }
        result
    }

    /// Adds the cache hints without which modern clients reject a list.
    pub fn cacheable(self, mut result: Value) -> Value {
        if self == Self::Modern {
            // Even the tool list changes when the server restarts with other flags.
            result["ttlMs"] = 0.into();
            result["cacheScope"] = "private".into();
        }
        result
    }
}

pub fn server_info() -> Value {
    json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")})
}

pub fn supported() -> Vec<&'static str> {
    [MODERN].into_iter().chain(LEGACY).collect()
}

/// The revision that `initialize` settles on.
pub fn negotiate(wanted: &str) -> &'static str {
    LEGACY.into_iter().find(|revision| *revision == wanted).unwrap_or(LEGACY[0])
}

/// The revision that a modern request claims, once its required metadata is known to be there.
pub fn claimed(request: &Request) -> Result<&str, Failure> {
    let meta = &request.params["_meta"];
    meta[VERSION_KEY].as_str().filter(|_| meta[CAPABILITIES_KEY].is_object()).ok_or_else(|| {
        Failure::new(INVALID_PARAMS, format!("params._meta must hold {VERSION_KEY} and {CAPABILITIES_KEY}."))
    })
}

pub fn unsupported(requested: &str) -> Failure {
    let message = format!("Unsupported protocol version. Use {MODERN}, or initialize with an earlier revision.");
    Failure::new(UNSUPPORTED_VERSION, message).with(json!({"supported": supported(), "requested": requested}))
}
