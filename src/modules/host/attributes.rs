//! The owner, mode, label and flags that every module which makes a file lets the user choose.

use std::fs::{self, Metadata, Permissions};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};
use std::path::Path;

use serde_json::Value as Json;

use super::diff::Changes;
use super::inode_flags::Inode;
use super::{paths, selinux};
use crate::compat::{boolean, mode};
use crate::modules::framework::{Context, Explain, Failure, HostPath, Result, os_error, parameters, python_str};

parameters! {
    #[derive(Clone, Default)]
    pub struct Attributes {
        /// Permissions: octal digits in quotes such as `"0644"`, or symbols such as `u=rw,go=r`.
        mode: Option<Json>,
        /// The owning user, by name or number.
        owner: Option<String>,
        /// The owning group, by name or number.
        group: Option<String>,
        /// The user of the SELinux label, or `_default` for the policy's.
        seuser: Option<String>,
        /// The role of the SELinux label, or `_default` for the policy's.
        serole: Option<String>,
        /// The type of the SELinux label, or `_default` for the policy's.
        setype: Option<String>,
        /// The level of the SELinux label, or `_default` for the policy's.
        selevel: Option<String>,
        /// Flags as `chattr` takes them, such as `+i`. With no sign, these flags and no others.
        attributes | "attr": Option<String>,
        /// Whether to write over a file in place when it cannot be replaced in one step.
        unsafe_writes: Option<bool>,
    }
}

impl Attributes {
    /// Gives the attributes to the path itself, not to what a link points at. Check mode only says what differs.
    pub fn apply(&self, context: &Context, path: &HostPath) -> Result<Changes> {
        if context.check && paths::look(path)?.is_none() {
            return Ok(Changes::default());
        }
        let mut changes = self.apply_all_but_flags(context, path, path)?;
        changes.merge(self.apply_flags(context, path)?);
        Ok(changes)
    }

    pub fn with_mode(&self, mode: Option<Json>) -> Attributes {
        Attributes { mode, ..self.clone() }
    }

    /// Only the owner and the group.
    pub fn ownership(&self) -> Attributes {
        Attributes { owner: self.owner.clone(), group: self.group.clone(), ..Attributes::default() }
    }

    /// Makes `mode: preserve` stand for the mode of a source.
    pub fn preserving(&self, source_mode: u32) -> Attributes {
        let preserves = self.mode.as_ref().is_some_and(|mode| mode == "preserve");
        if preserves { self.with_mode(Some(mode::format(source_mode).into())) } else { self.clone() }
    }

    pub fn allows_unsafe_writes(&self, context: &Context) -> bool {
        let from_environment = || boolean::parse(&context.environment.get("ANSIBLE_UNSAFE_WRITES")?);
        self.unsafe_writes.or_else(from_environment).unwrap_or(false)
    }

    /// `file` is at `path`, or is about to be moved there.
    pub(super) fn apply_all_but_flags(&self, context: &Context, file: &Path, path: &HostPath) -> Result<Changes> {
        let mut subject = Subject { context, file, path, changes: Changes::default() };
        let applied = subject
            .set_label([&self.seuser, &self.serole, &self.setype, &self.selevel].map(Option::as_deref))
            .and_then(|()| subject.set_ownership(self.owner.as_deref(), self.group.as_deref()))
            // Changing the owner clears the set-id bits, so the mode comes after.
            .and_then(|()| self.mode.iter().try_for_each(|mode| subject.set_mode(mode)));
        applied.map(|()| subject.changes).map_err(|failure| failure.with("path", path))
    }

    /// Apart from the rest, because an immutable file cannot be moved.
    pub(super) fn apply_flags(&self, context: &Context, path: &HostPath) -> Result<Changes> {
        let mut changes = Changes::default();
        let Some(request) = self.attributes.as_deref().filter(|request| !request.is_empty()) else {
            return Ok(changes);
        };
        let failure = |details| Failure::new("chattr failed").with("path", path).with("details", details);
        let failed = |error: io::Error| failure(format!("Error while setting attributes: {}", os_error(&error)));
        let inode = Inode::open(path).map_err(failed)?;
        let current = inode.flags().map_err(failed)?;
        let wanted = current.changed_by(request).map_err(|letter| failure(format!("'{letter}' is not a flag")))?;
        if wanted != current {
            changes.record("attributes", current.letters(), wanted.letters());
            if !context.check {
                inode.set_flags(wanted).map_err(failed)?;
            }
        }
        Ok(changes)
    }
}

struct Subject<'a> {
    context: &'a Context<'a>,
    file: &'a Path,
    path: &'a HostPath,
    changes: Changes,
}

impl Subject<'_> {
    fn metadata(&self) -> Result<Metadata> {
        self.file.symlink_metadata().could_not("examine", self.path)
    }

    fn set_label(&mut self, request: selinux::Request) -> Result<()> {
        let current = request.iter().any(Option::is_some).then(|| selinux::label(self.file));
        let Some(current) = current.flatten() else { return Ok(()) };
        let default = request.contains(&Some("_default")).then(|| selinux::default_label(self.context, self.path));
        let wanted = selinux::relabel(&current, request, default.flatten().as_deref());
        let invalid = |error| Failure::new(format!("invalid selinux context: {}", os_error(&error)));
        if wanted != current && (self.context.check || selinux::set_label(self.file, &wanted).map_err(invalid)?) {
            self.changes.record("secontext", selinux::parts(&current), selinux::parts(&wanted));
        }
        Ok(())
    }

    fn set_ownership(&mut self, owner: Option<&str>, group: Option<&str>) -> Result<()> {
        if owner.is_none() && group.is_none() {
            return Ok(());
        }
        let (context, metadata) = (self.context, self.metadata()?);
        let uid = owner.map(|name| user_id(context, name)).transpose()?.filter(|&uid| uid != metadata.uid());
        let gid = group.map(|name| group_id(context, name)).transpose()?.filter(|&gid| gid != metadata.gid());
        uid.inspect(|&uid| self.changes.record("owner", metadata.uid(), uid));
        gid.inspect(|&gid| self.changes.record("group", metadata.gid(), gid));
        if context.check || uid.or(gid).is_none() {
            return Ok(());
        }
        let tool = if uid.is_some() { "chown" } else { "chgrp" };
        lchown(self.file, uid, gid).map_err(|error| Failure::new(format!("{tool} failed")).because(&error))
    }

    fn set_mode(&mut self, request: &Json) -> Result<()> {
        let metadata = self.metadata()?;
        let current = metadata.mode() & 0o7777;
        let mut wanted = resolve_mode(request, current, metadata.is_dir())?;
        // A link has no mode of its own.
        if wanted == current || metadata.is_symlink() {
            return Ok(());
        }
        if !self.context.check {
            let set = fs::set_permissions(self.file, Permissions::from_mode(wanted));
            set.map_err(|error| Failure::new("chmod failed").because(&error))?;
            // Some file systems ignore some bits.
            wanted = self.metadata()?.mode() & 0o7777;
        }
        if wanted != current {
            self.changes.record("mode", mode::format(current), mode::format(wanted));
        }
        Ok(())
    }
}

/// A YAML number is the bits themselves, so an unquoted `644` is not `0644`.
pub fn resolve_mode(request: &Json, current: u32, is_directory: bool) -> Result<u32> {
    if let Some(bits) = request.as_u64() {
        return Ok((bits & 0o7777) as u32);
    }
    mode::resolve(&python_str(request), mode::Subject { mode: current, is_directory, umask: paths::umask() })
        .map_err(|error| Failure::new("mode must be in octal or symbolic form").with("details", error.to_string()))
}

pub fn user_id(context: &Context, name: &str) -> Result<u32> {
    let uid = name.trim().parse().ok().or_else(|| Some(context.accounts.user_named(name)?.uid));
    uid.ok_or_else(|| Failure::new(format!("chown failed: failed to look up user {name}")))
}

pub fn group_id(context: &Context, name: &str) -> Result<u32> {
    let gid = name.trim().parse().ok().or_else(|| Some(context.accounts.group_named(name)?.gid));
    gid.ok_or_else(|| Failure::new(format!("chgrp failed: failed to look up group {name}")))
}
