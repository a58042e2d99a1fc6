//! Our end of a named pipe. Its I/O is overlapped, so that another thread can interrupt a read or a write.

use std::fs::{File, OpenOptions};
use std::io::{self, ErrorKind, Read};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::path::Path;
use std::ptr;

use windows_sys::Win32::Foundation::{
    ERROR_BAD_PIPE, ERROR_IO_PENDING, ERROR_NO_DATA, ERROR_OPERATION_ABORTED, ERROR_PIPE_CONNECTED,
    ERROR_PIPE_LISTENING, ERROR_PIPE_NOT_CONNECTED, HANDLE,
};
use windows_sys::Win32::Storage::FileSystem::{
    FILE_FLAG_FIRST_PIPE_INSTANCE, FILE_FLAG_OVERLAPPED, PIPE_ACCESS_DUPLEX, PIPE_ACCESS_OUTBOUND, ReadFile,
    SECURITY_IDENTIFICATION, WriteFile,
};
use windows_sys::Win32::System::IO::{CancelIoEx, GetOverlappedResult, OVERLAPPED};
use windows_sys::Win32::System::Pipes::{
    ConnectNamedPipe, CreateNamedPipeW, GetNamedPipeClientProcessId, PIPE_REJECT_REMOTE_CLIENTS,
    PIPE_UNLIMITED_INSTANCES, PeekNamedPipe,
};

use super::handles::{Event, check, is_error, owned, wide};
use super::security::OnlyThisUser;
use crate::os::random_hex;

/// How the name of every pipe begins.
pub const PIPES: &str = r"\\.\pipe\";
/// How many bytes a pipe holds in each direction.
pub const CAPACITY: usize = 64 * 1024;

#[derive(Debug)]
pub struct Pipe(OwnedHandle);

pub fn new_name() -> io::Result<String> {
    Ok(format!("{PIPES}mcp-debugger-{}", random_hex(16).map_err(io::Error::other)?))
}

/// An instance for one client, who must be this user on this machine.
fn instance(name: &str, mode: u32) -> io::Result<OwnedHandle> {
    let (name, access, size) = (wide(name), OnlyThisUser::new()?, CAPACITY as u32);
    let (kind, instances) = (PIPE_REJECT_REMOTE_CLIENTS, PIPE_UNLIMITED_INSTANCES);
    // SAFETY: the name ends with a NUL, and the handle is new.
    unsafe { owned(CreateNamedPipeW(name.as_ptr(), mode, kind, instances, size, size, 0, &access.0)) }
}

impl Pipe {
    /// The first instance fails if the name is taken.
    pub fn create(name: &str, is_first: bool) -> io::Result<Self> {
        let first = if is_first { FILE_FLAG_FIRST_PIPE_INSTANCE } else { 0 };
        instance(name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | first).map(Self)
    }

    /// The end that we write to, of a pipe that another process is to open by its name.
    pub fn for_input(name: &str) -> io::Result<File> {
        instance(name, PIPE_ACCESS_OUTBOUND | FILE_FLAG_FIRST_PIPE_INSTANCE).map(File::from)
    }

    pub fn connect(name: &Path) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        options.read(true).write(true).custom_flags(FILE_FLAG_OVERLAPPED).security_qos_flags(SECURITY_IDENTIFICATION);
        Ok(Self(options.open(name)?.into()))
    }

    /// A pipe, and the end that a child is to write to.
    pub fn for_output() -> io::Result<(Self, OwnedHandle)> {
        let name = new_name()?;
        Ok((Self::create(&name, true)?, OpenOptions::new().read(true).write(true).open(name)?.into()))
    }

    pub fn client(&self) -> Option<u32> {
        let mut pid = 0;
        // SAFETY: the handle is open, and the call writes one integer.
        check(unsafe { GetNamedPipeClientProcessId(self.0.as_raw_handle(), &mut pid) }).ok().map(|()| pid)
    }

    /// Whether a read would return at once, with bytes or with the end.
    pub fn is_readable(&self) -> bool {
        let (mut held, none) = (0, ptr::null_mut());
        // SAFETY: the handle is open, and the other pointers may be null.
        match check(unsafe { PeekNamedPipe(self.0.as_raw_handle(), ptr::null_mut(), 0, none, &mut held, none) }) {
            Ok(()) => held > 0,
            // That is one without a client so far.
            Err(error) => !is_error(&error, ERROR_BAD_PIPE),
        }
    }

    /// Waits for a client. One that has come and gone already counts, since what it wrote can still be read.
    pub fn await_client(&self, stop: &Event) -> io::Result<()> {
        // SAFETY: `complete` passes what the call needs.
        match self.complete(stop, |pipe, overlapped| unsafe { ConnectNamedPipe(pipe, overlapped) }) {
            Err(error) if is_error(&error, ERROR_PIPE_CONNECTED) || is_error(&error, ERROR_NO_DATA) => Ok(()),
            other => other.map(drop),
        }
    }

    /// Gives no bytes at the end, and `Interrupted` if `stop` is set before any have come.
    pub fn read_until(&self, stop: &Event, buffer: &mut [u8]) -> io::Result<usize> {
        let (start, room) = (buffer.as_mut_ptr(), buffer.len().min(CAPACITY) as u32);
        loop {
            // SAFETY: `buffer` outlives the operation, which is over when `complete` returns.
            match self.complete(stop, |pipe, it| unsafe { ReadFile(pipe, start, room, ptr::null_mut(), it) }) {
                // The other side has written no bytes, which is not the end.
                Ok(0) if room > 0 => {}
                Err(error) if is_error(&error, ERROR_PIPE_LISTENING) => self.await_client(stop)?,
                Err(error) if error.kind() == ErrorKind::BrokenPipe || is_error(&error, ERROR_PIPE_NOT_CONNECTED) => {
                    return Ok(0);
                }
                other => return other,
            }
        }
    }

    pub fn write_until(&self, stop: &Event, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(CAPACITY) as u32;
        // SAFETY: `bytes` outlives the operation, which is over when `complete` returns.
        self.complete(stop, |pipe, it| unsafe { WriteFile(pipe, bytes.as_ptr(), count, ptr::null_mut(), it) })
    }

    /// Starts an operation, and returns only once it has finished or has been cancelled because `stop` was set.
    fn complete(&self, stop: &Event, start: impl FnOnce(HANDLE, *mut OVERLAPPED) -> i32) -> io::Result<usize> {
        let (pipe, done) = (self.0.as_raw_handle(), Event::new()?);
        let mut overlapped = OVERLAPPED { hEvent: done.0.as_raw_handle(), ..Default::default() };
        let (overlapped, mut count) = (&raw mut overlapped, 0);
        if let Err(error) = check(start(pipe, overlapped)) {
            if !is_error(&error, ERROR_IO_PENDING) {
                return Err(error);
            }
            if Event::first_of([&done, stop]) != Some(0) {
                // SAFETY: `overlapped` is that of an operation on this handle.
                unsafe { CancelIoEx(pipe, overlapped) };
            }
        }
        // SAFETY: the same. This waits until the system no longer uses `overlapped`.
        match check(unsafe { GetOverlappedResult(pipe, overlapped, &mut count, 1) }) {
            Err(error) if is_error(&error, ERROR_OPERATION_ABORTED) => Err(ErrorKind::Interrupted.into()),
            other => other.map(|()| count as usize),
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read_until(&Event::new()?, buffer)
    }
}
