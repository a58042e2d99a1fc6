//! A process's sockets and pipes, from libproc. The libc crate lacks these parts of `sys/proc_info.h`, so the
//! structures here name the fields that are read and skip the others.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::os::fd::AsRawFd;

use libc::c_int;

use super::table::list;
use crate::os::Stream;
use crate::os::unix::poll::check;
use crate::os::unix::socket_search::{TcpSocket, holds_end};

const PROC_PIDFDSOCKETINFO: c_int = 3;
const PROC_PIDFDPIPEINFO: c_int = 6;
const SOCKINFO_TCP: c_int = 2;
const INI_IPV4: u8 = 1;
const TSI_S_LISTEN: c_int = 1;
/// A thread sleeps in `read`; from `sys/pipe.h`.
const PIPE_WANTR: c_int = 8;

/// `socket_fdinfo`, for TCP.
#[repr(C, align(8))]
struct SocketInfo {
    _before_kind: [u8; 256],
    kind: c_int,
    _reserved: u32,
    remote_port: c_int,
    local_port: c_int,
    _before_versions: [u8; 16],
    ip_versions: u8,
    _before_addresses: [u8; 7],
    remote_ip: [u8; 16],
    local_ip: [u8; 16],
    _before_state: [u8; 16],
    state: c_int,
    _rest: [u8; 444],
}

/// `pipe_fdinfo`.
#[repr(C)]
struct PipeInfo {
    _before_peer: [u8; 168],
    /// What `fstat` gives as the inode number of the other end.
    peer: u64,
    status: c_int,
    _reserved: c_int,
}

const _: () = assert!(size_of::<SocketInfo>() == 792 && size_of::<PipeInfo>() == 184);

/// The details of each descriptor of one type.
///
/// # Safety
///
/// `T` must be the C structure that belongs to `flavor`.
unsafe fn described<T>(pid: u32, descriptor_type: c_int, flavor: c_int) -> Vec<T> {
    let (pid, size, empty) = (pid as c_int, size_of::<T>() as c_int, libc::proc_fdinfo { proc_fd: 0, proc_fdtype: 0 });
    // SAFETY: `list` passes a buffer with its size.
    let all = list(empty, |buffer, size| unsafe { libc::proc_pidinfo(pid, libc::PROC_PIDLISTFDS, 0, buffer, size) });
    // SAFETY: all zeroes is valid for such a structure, and the pointer and the size describe it.
    let describe = |entry: &libc::proc_fdinfo| unsafe {
        let mut info: T = std::mem::zeroed();
        (libc::proc_pidfdinfo(pid, entry.proc_fd, flavor, (&raw mut info).cast(), size) == size).then_some(info)
    };
    all.iter().filter(|entry| entry.proc_fdtype == descriptor_type as u32).filter_map(describe).collect()
}

pub fn tcp_sockets(pid: u32) -> Vec<TcpSocket> {
    // SAFETY: the structure is this flavor's.
    let sockets: Vec<SocketInfo> = unsafe { described(pid, libc::PROX_FDTYPE_SOCKET, PROC_PIDFDSOCKETINFO) };
    let read = |socket: &SocketInfo| {
        let end = |ip @ [.., a, b, c, d]: [u8; 16], port: c_int| {
            let ip: IpAddr =
                if socket.ip_versions & INI_IPV4 != 0 { Ipv4Addr::new(a, b, c, d).into() } else { ip.into() };
            SocketAddr::new(ip, u16::from_be(port as u16))
        };
        let (local, remote) = (end(socket.local_ip, socket.local_port), end(socket.remote_ip, socket.remote_port));
        TcpSocket { local, remote, listens: socket.state == TSI_S_LISTEN }
    };
    sockets.iter().filter(|socket| socket.kind == SOCKINFO_TCP).map(read).collect()
}

/// Whether a thread sleeps in `read` on the pipe whose writing end has this inode number. A wait in `poll` or in a
/// kqueue leaves no mark on the pipe.
pub fn awaits_pipe(pid: u32, pipe: u64) -> bool {
    // SAFETY: the structure is this flavor's.
    let pipes: Vec<PipeInfo> = unsafe { described(pid, libc::PROX_FDTYPE_PIPE, PROC_PIDFDPIPEINFO) };
    pipes.iter().any(|end| end.peer == pipe && end.status & PIPE_WANTR != 0)
}

/// Whether one of these processes holds the other end. `None` if there is no telling.
pub fn holds_peer(pids: &[u32], stream: &Stream) -> Option<bool> {
    match stream {
        Stream::Tcp(stream) => match (stream.local_addr(), stream.peer_addr()) {
            (Ok(local), Ok(peer)) => holds_end(pids, local, peer),
            _ => Some(false),
        },
        Stream::Local(stream) => {
            let (mut peer, mut size) = (0u32, size_of::<u32>() as libc::socklen_t);
            let (socket, value) = (stream.as_raw_fd(), (&raw mut peer).cast());
            // SAFETY: the pointer and the size describe `peer`.
            check(unsafe { libc::getsockopt(socket, libc::SOL_LOCAL, libc::LOCAL_PEERPID, value, &mut size) }).ok()?;
            Some(pids.contains(&peer))
        }
    }
}
