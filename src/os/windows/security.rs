//! Whose a process is, and keeping what we create from other users.

use std::os::windows::io::{AsRawHandle, OwnedHandle};
use std::{io, ptr, slice};

use windows_sys::Win32::Foundation::{HANDLE, LocalFree};
use windows_sys::Win32::Security::Authorization::{
    ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW, SDDL_REVISION_1,
};
use windows_sys::Win32::Security::{GetTokenInformation, SECURITY_ATTRIBUTES, TOKEN_QUERY, TOKEN_USER, TokenUser};
use windows_sys::Win32::System::Threading::{GetCurrentProcess, OpenProcessToken};

use super::handles::{check, owned, wide};

/// Lets only this user at a new file, folder or pipe, and at whatever is later made in such a folder.
pub struct OnlyThisUser(pub SECURITY_ATTRIBUTES);

impl OnlyThisUser {
    pub fn new() -> io::Result<Self> {
        let rule = wide(format!("D:P(A;OICI;FA;;;{})", this_user()?));
        let mut attributes =
            SECURITY_ATTRIBUTES { nLength: size_of::<SECURITY_ATTRIBUTES>() as u32, ..Default::default() };
        let descriptor = &mut attributes.lpSecurityDescriptor;
        // SAFETY: the text ends with a NUL, and the last pointer may be null.
        check(unsafe {
            ConvertStringSecurityDescriptorToSecurityDescriptorW(
                rule.as_ptr(),
                SDDL_REVISION_1,
                descriptor,
                ptr::null_mut(),
            )
        })?;
        Ok(Self(attributes))
    }
}

impl Drop for OnlyThisUser {
    fn drop(&mut self) {
        // SAFETY: the system has allocated the descriptor for us.
        unsafe { LocalFree(self.0.lpSecurityDescriptor) };
    }
}

pub fn is_this_users(process: &OwnedHandle) -> bool {
    matches!((user_of(process.as_raw_handle()), this_user()), (Ok(theirs), Ok(ours)) if theirs == ours)
}

fn this_user() -> io::Result<String> {
    // SAFETY: it takes nothing and cannot fail.
    user_of(unsafe { GetCurrentProcess() })
}

/// The user's security identifier, such as `S-1-5-21-…`.
fn user_of(process: HANDLE) -> io::Result<String> {
    let (mut token, mut text, mut size) = (ptr::null_mut(), ptr::null_mut(), 0);
    // Room for a `TOKEN_USER` and the longest identifier, which has 68 bytes.
    let mut buffer = [0_u64; 16];
    // SAFETY: each call writes within what it is given. The identifier lies in `buffer`, and `text` ends with a NUL.
    unsafe {
        check(OpenProcessToken(process, TOKEN_QUERY, &mut token))?;
        let (token, room) = (owned(token)?, size_of_val(&buffer) as u32);
        check(GetTokenInformation(token.as_raw_handle(), TokenUser, buffer.as_mut_ptr().cast(), room, &mut size))?;
        check(ConvertSidToStringSidW((*buffer.as_ptr().cast::<TOKEN_USER>()).User.Sid, &mut text))?;
        let length = (0..).take_while(|index| *text.add(*index) != 0).count();
        let user = String::from_utf16_lossy(slice::from_raw_parts(text, length));
        LocalFree(text.cast());
        Ok(user)
    }
}
