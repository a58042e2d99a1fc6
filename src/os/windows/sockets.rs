//! Which process holds a TCP socket, and connecting to a Unix socket.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, SocketAddr, TcpStream};
use std::os::windows::io::{AsRawSocket, FromRawSocket};
use std::path::Path;
use std::{ptr, slice};

use windows_sys::Win32::Foundation::ERROR_INSUFFICIENT_BUFFER;
use windows_sys::Win32::NetworkManagement::IpHelper::{
    GetExtendedTcpTable, MIB_TCP_STATE_LISTEN, MIB_TCP6ROW_OWNER_PID, MIB_TCPROW_OWNER_PID, TCP_TABLE_OWNER_PID_ALL,
};
use windows_sys::Win32::Networking::WinSock::{
    AF_INET, AF_INET6, AF_UNIX, INVALID_SOCKET, SOCK_STREAM, SOCKADDR_UN, WSA_FLAG_NO_HANDLE_INHERIT,
    WSA_FLAG_OVERLAPPED, WSADATA, WSASocketW, WSAStartup, connect,
};

const WINSOCK_2_2: u16 = 0x0202;
/// The table can grow between asking for its size and reading it.
const READ_ATTEMPTS: usize = 5;

struct Socket {
    local: SocketAddr,
    remote: SocketAddr,
    is_listening: bool,
    owner: u32,
}

/// The process that has connected from `peer` to `local`, if it is on this machine.
pub fn caller(local: SocketAddr, peer: SocketAddr) -> Option<u32> {
    let same = |one: SocketAddr, other: SocketAddr| {
        one.port() == other.port() && one.ip().to_canonical() == other.ip().to_canonical()
    };
    sockets()
        .find(|socket| socket.owner != 0 && same(socket.local, peer) && same(socket.remote, local))
        .map(|it| it.owner)
}

/// In ascending order.
pub fn listening_ports(pids: &[u32]) -> Vec<u16> {
    let theirs = sockets().filter(|socket| socket.is_listening && pids.contains(&socket.owner));
    let mut ports: Vec<u16> = theirs.map(|socket| socket.local.port()).collect();
    ports.sort_unstable();
    ports.dedup();
    ports
}

fn sockets() -> impl Iterator<Item = Socket> {
    let address = |ip: IpAddr, port: u32| SocketAddr::new(ip, u16::from_be(port as u16));
    // SAFETY: these are the rows of the two families.
    let (v4, v6) = unsafe { (table::<MIB_TCPROW_OWNER_PID>(AF_INET), table::<MIB_TCP6ROW_OWNER_PID>(AF_INET6)) };
    let v4 = v4.into_iter().map(move |row| Socket {
        local: address(row.dwLocalAddr.to_ne_bytes().into(), row.dwLocalPort),
        remote: address(row.dwRemoteAddr.to_ne_bytes().into(), row.dwRemotePort),
        is_listening: row.dwState == MIB_TCP_STATE_LISTEN as u32,
        owner: row.dwOwningPid,
    });
    v4.chain(v6.into_iter().map(move |row| Socket {
        local: address(row.ucLocalAddr.into(), row.dwLocalPort),
        remote: address(row.ucRemoteAddr.into(), row.dwRemotePort),
        is_listening: row.dwState == MIB_TCP_STATE_LISTEN as u32,
        owner: row.dwOwningPid,
    }))
}

/// # Safety
///
/// `Row` is the row of `family`'s table.
unsafe fn table<Row: Copy>(family: u16) -> Vec<Row> {
    let mut size = 4096;
    for _ in 0..READ_ATTEMPTS {
        let mut words = vec![0_u32; size as usize / 2];
        size = size_of_val(&words[..]) as u32;
        // SAFETY: `size` is that of `words`. The table is a count, and then that many rows.
        unsafe {
            match GetExtendedTcpTable(
                words.as_mut_ptr().cast(),
                &mut size,
                0,
                family.into(),
                TCP_TABLE_OWNER_PID_ALL,
                0,
            ) {
                0 => return slice::from_raw_parts(words[1..].as_ptr().cast(), words[0] as usize).to_vec(),
                ERROR_INSUFFICIENT_BUFFER => {}
                _ => break,
            }
        }
    }
    vec![]
}

/// Windows has had Unix sockets since 2018, and Rust has no type for them. They read and write as TCP's do.
pub fn connect_unix(path: &Path) -> io::Result<TcpStream> {
    let mut address = SOCKADDR_UN { sun_family: AF_UNIX, ..Default::default() };
    let name = path.to_string_lossy();
    if name.len() >= address.sun_path.len() {
        return Err(io::Error::new(
            ErrorKind::InvalidInput,
            "the path is too long for a socket; set TMP to a shorter one",
        ));
    }
    address.sun_path.iter_mut().zip(name.bytes()).for_each(|(slot, byte)| *slot = byte as i8);
    let stream = unix_socket()?;
    // SAFETY: the socket is open, and the pointer and the size describe `address`.
    match unsafe { connect(stream.as_raw_socket() as _, (&raw const address).cast(), size_of_val(&address) as i32) } {
        0 => Ok(stream),
        _ => Err(io::Error::last_os_error()),
    }
}

/// Windows Server 2016 and Wine have none.
pub fn has_unix_sockets() -> bool {
    unix_socket().is_ok()
}

fn unix_socket() -> io::Result<TcpStream> {
    let flags = WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT;
    // SAFETY: each pointer is null or that of a temporary, and the socket is new.
    unsafe {
        WSAStartup(WINSOCK_2_2, &mut WSADATA::default());
        match WSASocketW(AF_UNIX.into(), SOCK_STREAM, 0, ptr::null(), 0, flags) {
            INVALID_SOCKET => Err(io::Error::last_os_error()),
            socket => Ok(TcpStream::from_raw_socket(socket as _)),
        }
    }
}
