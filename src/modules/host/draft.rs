//! Writing a file so that it is, at every moment, either the old one or the new one.

use std::ffi::OsString;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use rustix::io::Errno;
use tempfile::NamedTempFile;

use super::attributes::Attributes;
use super::diff::Changes;
use super::leftovers::{self, Temporary};
use super::{clock, likeness, paths, selinux};
use crate::compat::shell_words;
use crate::modules::framework::{Context, Explain, Failure, HostPath, Result, os_error, parameters, split_words};

parameters! {
    #[derive(Clone, Default)]
    pub struct Safeguards {
        /// Whether to keep the old file under a name with the date and time.
        backup: bool = "false",
        /// A command that must accept the new content before it is put in place. `%s` stands for the file to check.
        validate: Option<String>,
    }
}

/// The new content of a file, in a private file beside it. Dropping it leaves no trace.
pub struct Draft<'a> {
    context: &'a Context<'a>,
    target: &'a HostPath,
    attributes: &'a Attributes,
    safeguards: &'a Safeguards,
    file: NamedTempFile,
    heritage: Heritage<'a>,
}

/// Where a draft gets the attributes that the task does not set.
#[derive(Clone, Copy)]
pub enum Heritage<'a> {
    /// The file that it replaces, even through a link.
    Target,
    /// The same, but a link passes nothing on.
    TargetUnlessLink,
    /// The times of this file, and where something is replaced its permissions too, but not its owner.
    Source(&'a Path),
}

/// A draft that is complete and has its attributes. Those that are sealed together share one wait for the disk.
pub struct Sealed<'a> {
    draft: Draft<'a>,
    changes: Changes,
}

pub struct Written {
    pub backup: Option<HostPath>,
    /// How the requested attributes differed from those that the file would have had.
    pub attributes: Changes,
}

impl<'a> Draft<'a> {
    /// A link at `target` will be replaced, not followed. Not for check mode.
    pub fn new(
        context: &'a Context<'a>,
        target: &'a HostPath,
        attributes: &'a Attributes,
        safeguards: &'a Safeguards,
    ) -> Result<Draft<'a>> {
        // Some validators go by the extension. Otherwise there is none, so that nothing takes the draft for real.
        let extension = target.extension().filter(|_| safeguards.validate.is_some());
        let suffix = extension.map(|it| OsString::from_iter([".".as_ref(), it])).unwrap_or_default();
        let create = |folder: &Path| {
            tempfile::Builder::new().prefix(&Temporary::File.prefix_in(folder)).suffix(&suffix).tempfile_in(folder)
        };
        let folder = target.folder();
        let file = create(&folder).or_else(|error| match error.kind() {
            _ if attributes.allows_unsafe_writes(context) => create(&std::env::temp_dir()).could_not("write", target),
            ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem => {
                Err(Failure::new(format!("Destination {folder} not writable")))
            }
            _ => Err(error).could_not("write", target),
        })?;
        Ok(Draft { context, target, attributes, safeguards, file, heritage: Heritage::Target })
    }

    pub fn inheriting(self, heritage: Heritage<'a>) -> Draft<'a> {
        Draft { heritage, ..self }
    }

    pub fn file(&mut self) -> &mut File {
        self.file.as_file_mut()
    }

    /// Has the disk begin on what was written so far, so that the sync has less to wait for.
    pub fn start_syncing(&self) {
        crate::os::start_syncing(self.file.as_file());
    }

    pub fn seal(self) -> Result<Sealed<'a>> {
        self.inherit().could_not("write", self.target)?;
        let changes = self.attributes.apply_all_but_flags(self.context, self.file.path(), self.target)?;
        Ok(Sealed { draft: self, changes })
    }

    pub fn commit(self) -> Result<Written> {
        self.seal()?.commit()
    }

    fn inherit(&self) -> io::Result<()> {
        let file = self.file.as_file();
        match (self.target.metadata(), self.heritage) {
            (Ok(_), Heritage::Source(source)) => likeness::copy_permissions(source, file)?,
            (Ok(old), heritage) if matches!(heritage, Heritage::Target) || !self.target.is_symlink() => {
                likeness::copy_ownership(&old, file)?;
                return likeness::copy_permissions(self.target, file);
            }
            _ => {
                likeness::tolerating_fixed_modes(file.set_permissions(Permissions::from_mode(0o666 & !paths::umask())))?
            }
        }
        if let Some(label) = selinux::default_label(self.context, self.target) {
            selinux::set_label(self.file.path(), &label)?;
        }
        match self.heritage {
            Heritage::Source(source) => likeness::copy_times(&source.metadata()?, file),
            _ => Ok(()),
        }
    }
}

impl Sealed<'_> {
    /// Syncs the draft, validates it and puts it in place.
    pub fn commit(self) -> Result<Written> {
        let Sealed { draft: Draft { context, target, attributes, safeguards, file, .. }, mut changes } = self;
        file.as_file().sync_all().could_not("write", target)?;
        // A program cannot be run while it is open for writing, and a validator may want to run it.
        let draft = file.into_temp_path();
        if let Some(command) = safeguards.validate.as_deref().filter(|command| !command.is_empty()) {
            validate(context, command, &draft)?;
        }
        let backup = (safeguards.backup && target.is_file()).then(|| back_up(context, target)).transpose()?;
        changes.merge(match draft.persist(target) {
            Ok(()) => attributes.apply_flags(context, target)?,
            // A file that is a mount point, as /etc/hosts is in a container, can only be written in place.
            Err(refused)
                if refused.error.kind() == ErrorKind::ResourceBusy || attributes.allows_unsafe_writes(context) =>
            {
                overwrite(&refused.path, target).could_not("write", target)?;
                attributes.apply(context, target)?
            }
            Err(refused) => return Err(refused.error).could_not("replace", target),
        });
        Ok(Written { backup, attributes: changes })
    }
}

/// Puts `content` at `target` through a draft.
pub fn write(
    context: &Context,
    target: &HostPath,
    content: &[u8],
    attributes: &Attributes,
    safeguards: &Safeguards,
) -> Result<Written> {
    let mut draft = Draft::new(context, target, attributes, safeguards)?;
    draft.file().write_all(content).could_not("write", target)?;
    draft.commit()
}

fn validate(context: &Context, command: &str, draft: &Path) -> Result<()> {
    if !command.contains("%s") {
        return Err(Failure::new(format!("validate must contain %s: {command}")));
    }
    // The command may hand the name on to a shell, so a folder with an awkward name must not be part of it.
    let mut name = draft.to_string_lossy().into_owned();
    let private_folder = || leftovers::private_folder(&std::env::temp_dir());
    let elsewhere =
        (shell_words::quote(&name) != name).then(private_folder).transpose().could_not("validate", &name)?;
    if let Some(folder) = &elsewhere {
        let twin = folder.path().join(draft.file_name().unwrap_or_default());
        fs::copy(draft, &twin).could_not("validate", &name)?;
        name = twin.display().to_string();
    }
    let fill = |word: &String| {
        let word = context.environment.expand(word);
        word.split("%%").map(|part| part.replace("%s", &name)).collect::<Vec<_>>().join("%")
    };
    let output = context.command(split_words("validate", command)?.iter().map(fill)).run()?;
    if output.code == 0 {
        return Ok(());
    }
    let failure = Failure::new(format!("failed to validate: rc:{} error:{}", output.code, output.stderr));
    Err(failure.with("exit_status", output.code).with("stdout", output.stdout).with("stderr", output.stderr))
}

/// Copies a file to `NAME.NUMBER.DATE@TIME~`, with its owner, permissions and times.
fn back_up(context: &Context, path: &HostPath) -> Result<HostPath> {
    let moment = clock::now(&context.environment).strftime("%Y-%m-%d@%H:%M:%S").to_string();
    // Ansible's number is a process id. Ours serves many tasks, which may come within a second.
    let mut number = std::process::id();
    let backup = loop {
        let backup = path.folder().child(format!("{}.{number}.{moment}~", path.name()));
        if paths::look(&backup)?.is_none() {
            break backup;
        }
        number += 1;
    };
    duplicate(path, &backup)
        .map_err(|error| Failure::new(format!("Could not make backup of {path} to {backup}: {}", os_error(&error))))?;
    Ok(backup)
}

/// The copy gets its name only once it is whole.
fn duplicate(original: &Path, name: &HostPath) -> io::Result<()> {
    let (metadata, folder) = (original.metadata()?, name.folder());
    let copy = NamedTempFile::with_prefix_in(Temporary::File.prefix_in(&folder), folder)?;
    io::copy(&mut File::open(original)?, &mut copy.as_file())?;
    likeness::copy_ownership(&metadata, copy.as_file())?;
    likeness::copy_permissions(original, copy.as_file())?;
    likeness::copy_times(&metadata, copy.as_file())?;
    copy.as_file().sync_all()?;
    Ok(copy.persist_noclobber(name).map(drop)?)
}

/// Reserves the space first, so that a full disk stops the write before it starts.
fn overwrite(draft: &Path, target: &Path) -> io::Result<()> {
    let mut content = File::open(draft)?;
    let length = content.metadata()?.len();
    let mut file = File::options().write(true).create(true).truncate(false).open(target)?;
    if let Err(full @ (Errno::NOSPC | Errno::DQUOT | Errno::FBIG)) = crate::os::reserve_space(&file, length) {
        return Err(full.into());
    }
    io::copy(&mut content, &mut file)?;
    // The kernel's own files, as in /sys, have no length to set and nothing to sync.
    match file.set_len(length).and_then(|()| file.sync_all()) {
        Err(error) if error.kind() == ErrorKind::InvalidInput => Ok(()),
        result => result,
    }
}
