//! Decides who may connect. Whoever may can run any program as this user.

use std::net::{IpAddr, SocketAddr};

use super::HttpOptions;
use super::head::{Head, Refusal, is_visible};
use crate::error::{Error, bail};
use crate::os;
use crate::token::same_token;

pub struct AccessRules {
    token: Option<String>,
    hosts: Vec<String>,
    origins: Vec<String>,
}

impl AccessRules {
    pub fn new(options: &HttpOptions) -> Result<Self, Error> {
        if options.token.as_deref().is_some_and(|token| !is_visible(token)) {
            bail!("The token must be printable ASCII without spaces, and not empty.");
        }
        let mut origins = Vec::new();
        for origin in &options.allowed_origins {
            let origin = origin.trim_end_matches('/').to_ascii_lowercase();
            if !origin.split_once("://").is_some_and(|(_, host)| is_visible(&origin) && !host.contains(['/', '*'])) {
                bail!("\"{origin}\" is not an origin. Name each one in full, such as http://localhost:6274.");
            }
            origins.push(origin);
        }
        let hosts = options.allowed_hosts.iter().chain([&options.host]).map(|host| host_name(host)).collect();
        Ok(Self { token: options.token.clone(), hosts, origins })
    }

    /// Without a token, loopback alone would admit every user of the machine.
    pub fn check_peer(&self, local: SocketAddr, peer: SocketAddr) -> Result<(), Refusal> {
        if self.token.is_some() || !os::is_from_another_user(local, peer) {
            return Ok(());
        }
        Err(Refusal::new(403, "Only the user who started this server may use it. Start it with --token to share it."))
    }

    /// Returns the allowed origin that the request came from, if it came from another than the server's own.
    pub fn check(&self, head: &Head, local: SocketAddr) -> Result<Option<String>, Refusal> {
        let host = head.header("host").ok_or_else(|| Refusal::new(400, "The Host header is missing."))?;
        let name = host_name(host);
        let own = |address: IpAddr| address.is_loopback() || address == local.ip().to_canonical();
        if name != "localhost" && !name.parse().is_ok_and(own) && !self.hosts.contains(&name) {
            return Err(Refusal::new(403, "This Host is not allowed. Start the server with --allow-host to add it."));
        }
        let origin = match head.header("origin") {
            Some(origin) if !origin.eq_ignore_ascii_case(&format!("http://{host}")) => {
                let advice = "This Origin is not allowed. Start the server with --allow-origin to add it.";
                let allowed = self.origins.iter().find(|allowed| allowed.eq_ignore_ascii_case(origin));
                Some(allowed.ok_or_else(|| Refusal::new(403, advice))?.clone())
            }
            _ => None,
        };
        // A browser's preflight carries no credentials, and its answer gives nothing away.
        let preflight = head.method == "OPTIONS" && origin.is_some();
        if let Some(token) = self.token.as_ref().filter(|_| !preflight) {
            let offered = head.header("authorization").and_then(|value| value.split_once(' '));
            let bearer = offered.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"));
            if !bearer.is_some_and(|(_, offered)| same_token(offered.trim(), token)) {
                return Err(Refusal::new(401, "Send the server's token as \"Authorization: Bearer TOKEN\"."));
            }
        }
        Ok(origin)
    }
}

/// Leaves out the port, which differs behind a tunnel or a container's port mapping.
fn host_name(host: &str) -> String {
    let name = match host.rsplit_once(':') {
        Some((name, port)) if port.parse::<u16>().is_ok() && host.parse::<IpAddr>().is_err() => name,
        _ => host,
    };
    name.trim_matches(['[', ']']).to_ascii_lowercase()
}
