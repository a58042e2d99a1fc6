//! Who owns a socket. The kernel's sock_diag(7) answers quickly; /proc/net is slower but always there.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpStream};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::net::UnixStream;

use super::table::{ids_are_ours, inode, numbers_in};
use crate::os::unix::as_on_macos;
use crate::os::unix::poll::check;
use crate::os::unix::socket_search::{self, TcpSocket};
use crate::os::{Stream, uid};

const LISTEN: u8 = 10;
const SOCK_DIAG_BY_FAMILY: u16 = 20;
const NETLINK_HEADER: usize = 16;

#[derive(Debug, PartialEq)]
struct Socket {
    local: SocketAddr,
    remote: SocketAddr,
    state: u8,
    uid: u32,
    inode: u64,
}

pub fn acknowledge_now(stream: &TcpStream) {
    let on: libc::c_int = 1;
    let (value, size) = ((&raw const on).cast(), size_of_val(&on) as libc::socklen_t);
    // SAFETY: the pointer and the size describe `on`.
    unsafe { libc::setsockopt(stream.as_raw_fd(), libc::IPPROTO_TCP, libc::TCP_QUICKACK, value, size) };
}

/// The user at the other end of our connection from `local` to `peer`, if that end is on this machine.
pub fn peer_uid(local: SocketAddr, peer: SocketAddr) -> Option<u32> {
    if as_on_macos() {
        return socket_search::peer_uid(local, peer);
    }
    Some(other_end(local, peer).ok()??.uid)
}

/// Whether one of these processes holds the other end. `None` if there is no telling.
pub fn holds_peer(pids: &[u32], stream: &Stream) -> Option<bool> {
    let stream = match stream {
        Stream::Local(stream) => return Some(pids.contains(&peer_pid(stream).filter(|_| ids_are_ours())?)),
        Stream::Tcp(stream) => stream,
    };
    let (Ok(local), Ok(peer)) = (stream.local_addr(), stream.peer_addr()) else { return Some(false) };
    holds_end(pids, local, peer)
}

/// [`holds_peer`] for any process's connection from `local` to `peer`.
pub fn holds_end(pids: &[u32], local: SocketAddr, peer: SocketAddr) -> Option<bool> {
    ids_are_ours().then_some(())?;
    if as_on_macos() {
        return socket_search::holds_end(pids, local, peer);
    }
    let Some(socket) = other_end(local, peer).ok()? else { return Some(false) };
    // A program with file capabilities hides its descriptors even from its own user.
    let hidden = |pid: &u32| {
        fs::read_dir(format!("/proc/{pid}/fd")).is_err_and(|error| error.kind() == io::ErrorKind::PermissionDenied)
    };
    Some(socket_inodes(pids).contains(&socket.inode) || (socket.uid == uid() && pids.iter().any(hidden)))
}

pub fn listening_ports(pids: &[u32]) -> Vec<u16> {
    if as_on_macos() {
        return socket_search::listening_ports(pids);
    }
    let held = socket_inodes(pids);
    if held.is_empty() {
        return vec![];
    }
    let quick = || io::Result::Ok([ask_kernel(libc::AF_INET, None)?, ask_kernel(libc::AF_INET6, None)?]);
    let sockets = quick().map(|both| both.into_iter().flatten().collect()).or_else(|_| read_tables());
    let ours = sockets.into_iter().flatten().filter(|socket| socket.state == LISTEN && held.contains(&socket.inode));
    ours.map(|socket| socket.local.port()).collect::<BTreeSet<_>>().into_iter().collect()
}

/// For [`socket_search`], which only tests use here.
pub fn tcp_sockets(pid: u32) -> Vec<TcpSocket> {
    let held = socket_inodes(&[pid]);
    if held.is_empty() {
        return vec![];
    }
    let ours = read_tables().into_iter().flatten().filter(|socket| held.contains(&socket.inode));
    ours.map(|Socket { local, remote, state, .. }| TcpSocket { local, remote, listens: state == LISTEN }).collect()
}

fn socket_inodes(pids: &[u32]) -> HashSet<u64> {
    let of = |pid: u32| numbers_in(&format!("/proc/{pid}/fd")).filter_map(move |fd| inode(pid, fd.into(), "socket"));
    pids.iter().copied().flat_map(of).collect()
}

pub(super) fn peer_pid(stream: &UnixStream) -> Option<u32> {
    let mut peer = libc::ucred { pid: 0, uid: 0, gid: 0 };
    let mut size = size_of_val(&peer) as libc::socklen_t;
    let value = (&raw mut peer).cast();
    // SAFETY: the pointer and the size describe `peer`.
    check(unsafe { libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, value, &mut size) })
        .ok()?;
    peer.pid.try_into().ok()
}

fn other_end(local: SocketAddr, peer: SocketAddr) -> io::Result<Option<Socket>> {
    let (local, peer) = (address(local.ip(), local.port()), address(peer.ip(), peer.port()));
    let family = if peer.is_ipv4() { libc::AF_INET } else { libc::AF_INET6 };
    let sockets = ask_kernel(family, Some((peer, local))).or_else(|_| read_tables())?;
    // A socket that its process has closed has no inode, and claims to be root's.
    Ok(sockets.into_iter().find(|socket| socket.local == peer && socket.remote == local && socket.inode != 0))
}

/// An IPv4 connection made through an IPv6 socket is the same connection.
fn address(ip: IpAddr, port: u16) -> SocketAddr {
    SocketAddr::new(ip.to_canonical(), port)
}

/// The TCP socket with this local and remote address, or else all that listen.
fn ask_kernel(family: libc::c_int, ends: Option<(SocketAddr, SocketAddr)>) -> io::Result<Vec<Socket>> {
    let kind = libc::SOCK_DGRAM | libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK;
    // SAFETY: `socket` takes no pointers, and returns a new descriptor that nothing else owns.
    let mut kernel =
        unsafe { File::from_raw_fd(check(libc::socket(libc::AF_NETLINK, kind, libc::NETLINK_SOCK_DIAG))?) };
    kernel.write_all(&request(family, ends))?;
    let (mut sockets, mut buffer) = (vec![], vec![0; 32 * 1024]);
    loop {
        let length = kernel.read(&mut buffer)?;
        let mut rest = &buffer[..length];
        while let Some((size, kind)) =
            bytes(rest, 0).map(u32::from_ne_bytes).zip(bytes(rest, 4).map(u16::from_ne_bytes))
        {
            let body = rest.get(NETLINK_HEADER..size as usize).ok_or(io::ErrorKind::InvalidData)?;
            if libc::c_int::from(kind) == libc::NLMSG_DONE && bytes(body, 0) == Some([0; 4]) {
                return Ok(sockets);
            }
            let socket = (kind == SOCK_DIAG_BY_FAMILY).then(|| parse_reply(body)).flatten();
            sockets.push(socket.ok_or(io::ErrorKind::Unsupported)?);
            rest = rest.get((size as usize).next_multiple_of(4)..).unwrap_or_default();
        }
        if ends.is_some() || length == 0 {
            return Ok(sockets);
        }
    }
}

/// An `nlmsghdr`, then an `inet_diag_req_v2`.
fn request(family: libc::c_int, ends: Option<(SocketAddr, SocketAddr)>) -> Vec<u8> {
    let (flags, states) = if ends.is_some() { (0, u32::MAX) } else { (libc::NLM_F_DUMP, 1 << LISTEN) };
    let nowhere = SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0));
    let (local, remote) = ends.unwrap_or((nowhere, nowhere));
    let padded = |end: SocketAddr| match end.ip() {
        IpAddr::V4(ip) => (u128::from(ip.to_bits()) << 96).to_be_bytes(),
        IpAddr::V6(ip) => ip.octets(),
    };
    let (sequence_and_sender, any_interface, no_cookie) = ([0; 8], [0; 4], [0xff; 8]);
    [
        &72u32.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &((libc::NLM_F_REQUEST | flags) as u16).to_ne_bytes(),
        &sequence_and_sender,
        &[family as u8, libc::IPPROTO_TCP as u8, 0, 0],
        &states.to_ne_bytes(),
        &local.port().to_be_bytes(),
        &remote.port().to_be_bytes(),
        &padded(local),
        &padded(remote),
        &any_interface,
        &no_cookie,
    ]
    .concat()
}

/// Reads an `inet_diag_msg`.
fn parse_reply(body: &[u8]) -> Option<Socket> {
    let [family, state] = bytes(body, 0)?;
    let end = |port_at, ip_at| {
        let ip = match family.into() {
            libc::AF_INET => IpAddr::from(bytes::<4>(body, ip_at)?),
            _ => IpAddr::from(bytes::<16>(body, ip_at)?),
        };
        Some(address(ip, u16::from_be_bytes(bytes(body, port_at)?)))
    };
    let number = |at| bytes(body, at).map(u32::from_ne_bytes);
    Some(Socket { local: end(4, 8)?, remote: end(6, 24)?, state, uid: number(64)?, inode: number(68)?.into() })
}

fn bytes<const N: usize>(from: &[u8], at: usize) -> Option<[u8; N]> {
    from.get(at..)?.first_chunk().copied()
}

fn read_tables() -> io::Result<Vec<Socket>> {
    let tables = fs::read_to_string("/proc/net/tcp")? + &fs::read_to_string("/proc/net/tcp6").unwrap_or_default();
    Ok(tables.lines().filter_map(parse_row).collect())
}

fn parse_row(row: &str) -> Option<Socket> {
    let fields: Vec<&str> = row.split_whitespace().collect();
    let end = |field: usize| {
        let (ip, port) = fields.get(field)?.split_once(':')?;
        // The address is printed as 32-bit words in the machine's own byte order.
        let word = |at: usize| u32::from_str_radix(ip.get(at..at + 8)?, 16).ok().map(u32::to_ne_bytes);
        let octets = (0..ip.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
        let ip = bytes::<16>(&octets, 0).map(IpAddr::from).or_else(|| bytes::<4>(&octets, 0).map(IpAddr::from))?;
        Some(address(ip, u16::from_str_radix(port, 16).ok()?))
    };
    Some(Socket {
        local: end(1)?,
        remote: end(2)?,
        state: u8::from_str_radix(fields.get(3)?, 16).ok()?,
        uid: fields.get(7)?.parse().ok()?,
        inode: fields.get(9)?.parse().ok()?,
    })
}

#[cfg(test)]
mod tests {
    use std::net::TcpListener;

    use super::*;

    #[test]
    fn the_kernel_and_the_tables_agree() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = listener.local_addr().unwrap();
        let client = TcpStream::connect(server).unwrap();
        let ends = (client.local_addr().unwrap(), server);
        let mut asked = ask_kernel(libc::AF_INET, Some(ends)).unwrap();
        asked.extend(ask_kernel(libc::AF_INET, None).unwrap().into_iter().filter(|socket| socket.local == server));
        assert_eq!(asked.iter().map(|socket| socket.local).collect::<Vec<_>>(), [ends.0, server]);
        let tables = read_tables().unwrap();
        assert!(asked.iter().all(|socket| tables.contains(socket)), "{asked:?}");
    }
}
