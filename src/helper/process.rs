//! Sets the helper's process apart from the login that started it, before any thread exists.

use std::env;
use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::fd::AsFd;

use rustix::fs::{Access, access};
use rustix::stdio::{dup2_stderr, dup2_stdin, dup2_stdout};

/// Returns the protocol's input and output, on descriptors that no child inherits.
pub fn isolate() -> io::Result<(File, File)> {
    confine_name_lookups();
    survive_hangups();
    leave_terminal();
    crate::os::begin_as_helper();
    let input = io::stdin().as_fd().try_clone_to_owned()?;
    let output = io::stdout().as_fd().try_clone_to_owned()?;
    let null = File::options().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&null)?;
    dup2_stdout(&null)?;
    dup2_stderr(&null)?;
    Ok((input.into(), output.into()))
}

/// Goes to `start`, or somewhere that this user can read, as a become user often cannot read the login user's home.
pub fn enter_directory(start: Option<OsString>) {
    let choices = [start.or(Some(".".into())), env::var_os("HOME"), Some(env::temp_dir().into()), Some("/".into())];
    for choice in choices.into_iter().flatten() {
        if access(&choice, Access::READ_OK).is_ok() && env::set_current_dir(&choice).is_ok() {
            if choice != "." {
                // SAFETY: no other thread has started.
                unsafe {
                    env::set_var("PWD", choice);
                    env::remove_var("OLDPWD");
                }
            }
            return;
        }
    }
}

/// Static glibc would load the host's NSS modules, and crash in them.
fn confine_name_lookups() {
    #[cfg(target_env = "gnu")]
    for (database, services) in [(c"passwd", c"files"), (c"group", c"files"), (c"hosts", c"files dns")] {
        unsafe extern "C" {
            fn __nss_configure_lookup(database: *const libc::c_char, services: *const libc::c_char) -> libc::c_int;
        }
        // SAFETY: both are C strings that live for ever.
        unsafe { __nss_configure_lookup(database.as_ptr(), services.as_ptr()) };
    }
}

/// A handler, because children would inherit an ignored signal.
fn survive_hangups() {
    extern "C" fn carry_on(_: libc::c_int) {}
    // SAFETY: a handler that does nothing is safe at any moment.
    unsafe { libc::signal(libc::SIGHUP, carry_on as *const () as libc::sighandler_t) };
}

/// Keeps Ctrl-C away, and makes a command that opens `/dev/tty` fail instead of waiting for an answer.
fn leave_terminal() {
    if rustix::process::setsid().is_err()
        && let Ok(terminal) = File::open("/dev/tty")
    {
        // SAFETY: the descriptor is open, and the request takes no argument.
        unsafe { libc::ioctl(std::os::fd::AsRawFd::as_raw_fd(&terminal), libc::TIOCNOTTY as _) };
    }
}
