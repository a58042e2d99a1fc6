//! Who owns a TCP socket, on a system that lists sockets only by process.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use super::{system, uid};

pub struct TcpSocket {
    pub local: SocketAddr,
    pub remote: SocketAddr,
    pub listens: bool,
}

pub fn listening_ports(pids: &[u32]) -> Vec<u16> {
    let listeners = pids.iter().flat_map(|pid| system::tcp_sockets(*pid)).filter(|socket| socket.listens);
    listeners.map(|socket| socket.local.port()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// Whether one of these processes holds the other end of a connection from `local` to `peer`.
pub fn holds_end(pids: &[u32], local: SocketAddr, peer: SocketAddr) -> Option<bool> {
    // An IPv4 connection made through an IPv6 socket is the same connection.
    let plain = |end: SocketAddr| (end.ip().to_canonical(), end.port());
    let is_other_end = |socket: TcpSocket| plain(socket.local) == plain(peer) && plain(socket.remote) == plain(local);
    Some(pids.iter().flat_map(|pid| system::tcp_sockets(*pid)).any(is_other_end))
}

/// The user at the other end of our connection from `local` to `peer`, if that is this user.
pub fn peer_uid(local: SocketAddr, peer: SocketAddr) -> Option<u32> {
    holds_end(&system::own_processes(), local, peer)?.then(uid)
}
