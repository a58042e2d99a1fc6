//! The conventions of Windows' calls: handles, errors, text and events.

use std::ffi::OsStr;
use std::os::windows::ffi::OsStrExt;
use std::os::windows::io::{AsRawHandle, FromRawHandle, OwnedHandle};
use std::time::Duration;
use std::{io, ptr};

use windows_sys::Win32::Foundation::{HANDLE, INVALID_HANDLE_VALUE, WAIT_OBJECT_0};
use windows_sys::Win32::System::Threading::{
    CreateEventW, INFINITE, ResetEvent, SetEvent, WaitForMultipleObjects, WaitForSingleObject,
};

/// Turns the zero of a failed call into its error.
pub fn check(result: i32) -> io::Result<()> {
    if result == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

pub fn is_error(error: &io::Error, code: u32) -> bool {
    error.raw_os_error() == Some(code as i32)
}

/// # Safety
///
/// `handle` is what a call has just returned, and nothing else owns it.
pub unsafe fn owned(handle: HANDLE) -> io::Result<OwnedHandle> {
    if handle.is_null() || handle == INVALID_HANDLE_VALUE {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the caller vouches for it.
    Ok(unsafe { OwnedHandle::from_raw_handle(handle) })
}

/// UTF-16, with a NUL at its end.
pub fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

/// Whether a process has ended or an event is set, within `timeout`.
pub fn is_signalled(handle: &OwnedHandle, timeout: Duration) -> bool {
    let millis = timeout.as_micros().div_ceil(1000).try_into().unwrap_or(INFINITE);
    // SAFETY: the handle is open.
    unsafe { WaitForSingleObject(handle.as_raw_handle(), millis) == WAIT_OBJECT_0 }
}

/// It stays set until it is reset.
#[derive(Debug)]
pub struct Event(pub OwnedHandle);

impl Event {
    pub fn new() -> io::Result<Self> {
        // SAFETY: both pointers may be null, and the handle is new.
        unsafe { owned(CreateEventW(ptr::null(), 1, 0, ptr::null())).map(Self) }
    }

    pub fn set(&self) {
        // SAFETY: the handle is open.
        unsafe { SetEvent(self.0.as_raw_handle()) };
    }

    pub fn reset(&self) {
        // SAFETY: the handle is open.
        unsafe { ResetEvent(self.0.as_raw_handle()) };
    }

    pub fn is_set(&self) -> bool {
        is_signalled(&self.0, Duration::ZERO)
    }

    /// Waits until one is set, and gives the lowest index of those that are.
    pub fn first_of<const N: usize>(events: [&Self; N]) -> Option<usize> {
        let handles = events.map(|event| event.0.as_raw_handle());
        // SAFETY: the pointer and the count describe `handles`, which are open.
        let index = unsafe { WaitForMultipleObjects(N as u32, handles.as_ptr(), 0, INFINITE) } as usize;
        (index < N).then_some(index)
    }
}
