//! Opens the user's editor on plain text that exists only while it runs.

use std::fs::{File, Permissions};
use std::io::{self, IsTerminal};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use super::files::{open, read, wipe_if_unlinked};
use super::passwords::Sealer;
use crate::cli::destination::{Destination, Mode};
use crate::cli::exit::Failure;
use crate::compat::shell_words::{self, Comments};
use crate::data::vault::Keyring;
use crate::data::{Diagnostic, Result};
use crate::settings::Settings;

/// What can be found out before a password is asked for.
pub fn check_new(file: &Path, skip_tty_check: bool) -> Result<(), Failure> {
    if !skip_tty_check && !io::stdout().is_terminal() {
        return Err(Failure::usage("not a tty, editor cannot be opened"));
    }
    if file.exists() {
        return Err(Diagnostic::new(format!("{} exists, please use 'edit' instead", file.display())).into());
    }
    Ok(())
}

pub fn create(file: &Path, sealer: &Sealer, settings: &Settings) -> Result<()> {
    // If this fails, so does the next step, with a better message.
    let _ = file.parent().map(std::fs::create_dir_all);
    let destination = Destination::prepare(file, Mode::Private)?;
    destination.write(sealer.seal(&let_user_edit(file, b"", &settings.editor)?)?.as_bytes())
}

/// The file keeps its password and its id, and stays as it is if its text does.
pub fn edit(file: &Path, keyring: &Keyring, settings: &Settings) -> Result<()> {
    let opened = open(file, keyring)?;
    let destination = Destination::prepare(file, Mode::Kept)?;
    let edited = let_user_edit(file, &opened.plaintext, &settings.editor)?;
    if edited == opened.plaintext {
        return Ok(());
    }
    destination.write(Sealer::new(opened.password, &opened.id, settings).seal(&edited)?.as_bytes())
}

/// The copy has the file's own name, from which editors choose a syntax.
fn let_user_edit(file: &Path, text: &[u8], editor: &str) -> Result<Vec<u8>> {
    let failed = |problem: &dyn std::fmt::Display| {
        Diagnostic::new(format!("Unable to execute the editor '{editor}': {problem}")).help("nothing was saved")
    };
    let words = shell_words::split(editor, Comments::Keep).map_err(|error| failed(&error))?;
    let (program, arguments) = words.split_first().ok_or_else(|| failed(&"it is empty"))?;
    let folder = private_folder().map_err(|error| failed(&error))?;
    let copy = folder.path().join(file.file_name().unwrap_or("vault".as_ref()));
    let edited =
        match std::fs::write(&copy, text).and_then(|()| outlive(Command::new(program).args(arguments).arg(&copy))) {
            Ok(status) if status.success() => read(&copy),
            Ok(status) => Err(failed(&status)),
            Err(error) => Err(failed(&error)),
        };
    let entries = folder.path().read_dir().into_iter().flatten().flatten();
    let left: Vec<_> = entries.filter_map(|entry| File::options().write(true).open(entry.path()).ok()).collect();
    drop(folder);
    left.iter().for_each(wipe_if_unlinked);
    edited
}

/// In memory where the system offers that.
fn private_folder() -> io::Result<tempfile::TempDir> {
    let create = |parent: PathBuf| {
        tempfile::Builder::new().prefix("runbook-vault-").permissions(Permissions::from_mode(0o700)).tempdir_in(parent)
    };
    let in_memory = std::env::var_os("XDG_RUNTIME_DIR").filter(|folder| !folder.is_empty());
    in_memory.and_then(|folder| create(folder.into()).ok()).map_or_else(|| create(std::env::temp_dir()), Ok)
}

/// Ctrl-C or a closed terminal reaches the editor too. We stay, to remove the plain text once it has gone.
/// The handlers stay too, because our copy of the signal may arrive after the editor has ended.
fn outlive(command: &mut Command) -> io::Result<ExitStatus> {
    extern "C" fn carry_on(_: libc::c_int) {}
    for signal in [libc::SIGINT, libc::SIGQUIT, libc::SIGHUP, libc::SIGTERM] {
        // SAFETY: the handler does nothing. Unlike an ignored signal, a handled one is reset in the child.
        unsafe { libc::signal(signal, carry_on as *const () as libc::sighandler_t) };
    }
    command.status()
}
