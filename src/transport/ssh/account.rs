//! The user who runs the controller, as OpenSSH sees them: from the password database, whatever `$HOME` says.

use std::env;
use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::path::PathBuf;
use std::sync::LazyLock;

pub struct Account {
    pub name: String,
    pub home: String,
    pub id: u32,
}

pub static ACCOUNT: LazyLock<Account> = LazyLock::new(|| {
    let id = rustix::process::getuid().as_raw();
    let from_environment = || (env::var("USER").unwrap_or_default(), env::var("HOME").unwrap_or_default());
    let (name, home) = look_up(id).unwrap_or_else(from_environment);
    Account { name, home, id }
});

#[expect(clippy::disallowed_methods, reason = "only the static helper must keep away from NSS")]
fn look_up(id: u32) -> Option<(String, String)> {
    let mut entry = MaybeUninit::<libc::passwd>::uninit();
    let mut strings = vec![0; 16 << 10];
    let mut found = std::ptr::null_mut();
    // SAFETY: the buffers outlive the call and the reads, and `found` is either null or the filled entry.
    unsafe {
        libc::getpwuid_r(id, entry.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &mut found);
        let text = |field| CStr::from_ptr(field).to_string_lossy().into_owned();
        found.as_ref().map(|entry| (text(entry.pw_name), text(entry.pw_dir)))
    }
}

pub fn expand_tilde(path: &str) -> PathBuf {
    match path.strip_prefix("~/") {
        Some(rest) => PathBuf::from(&ACCOUNT.home).join(rest),
        None => path.into(),
    }
}
