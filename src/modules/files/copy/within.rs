//! `remote_src`: copying from one place on the host to another.

use std::fs::{self, DirBuilder, File, Metadata};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::PathBuf;

use super::{Args, Placement, fill, holds, install, report, require_folder_of, verify};
use crate::modules::framework::{Context, Explain, Failure, HostPath, Result};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::diff::{self, Side};
use crate::modules::host::digest::Algorithm;
use crate::modules::host::draft::{Draft, Heritage};
use crate::modules::host::tree::{self, Node};
use crate::modules::host::{links, paths};
use crate::wire::Outcome;

pub(super) fn run(context: &Context) -> Result<Outcome> {
    let Args { checksum, origin, mut placement } = context.arguments()?;
    let src = context.environment.path(context.environment.expand(&origin.src.unwrap_or_default()));
    let metadata = src.metadata().map_err(|_| Failure::new(format!("Source {src} not found")))?;
    if !metadata.is_file() && !metadata.is_dir() {
        return Err(Failure::new(format!("Cannot copy invalid source '{src}': not a file")));
    }
    let unreadable = |_| Failure::new(format!("Source {src} not readable"));
    let found = metadata.is_file().then(|| Algorithm::Sha1.of_file(&src)).transpose().map_err(unreadable)?;
    if let Some(expected) = checksum.filter(|expected| !expected.is_empty()) {
        verify(found.as_deref().unwrap_or_default(), &expected)?;
    }
    placement.attributes = placement.attributes.preserving(metadata.mode());
    let dest = &placement.dest;
    let makes_folder = placement.names_a_folder() && !dest.exists();
    if makes_folder && context.check {
        let message = format!("dest directory {} would be created", dest.folder());
        return Ok(Outcome::new(true).with("msg", message).with("src", &src));
    }
    if makes_folder {
        paths::make_folders(context, dest, &placement.folder_attributes())?;
    }
    let target = placement.resolve(if dest.is_dir() { dest.child(src.name()) } else { dest.clone() });
    if !placement.force && !makes_folder && target.exists() {
        let outcome = Outcome::new(false).with("msg", "file already exists").with("src", &src).with("dest", &target);
        return Ok(outcome.describing(context, &target));
    }
    require_folder_of(&target)?;
    let copier = Copier { context, placement: &placement, src: &src };
    let mut outcome = match found {
        Some(checksum) => copier.file(&target, &checksum)?,
        None => copier.folder(&target, origin.local_follow.unwrap_or(false))?,
    };
    outcome.changed |= makes_folder;
    Ok(outcome)
}

struct Copier<'a> {
    context: &'a Context<'a>,
    placement: &'a Placement,
    src: &'a HostPath,
}

impl Copier<'_> {
    fn file(&self, target: &HostPath, checksum: &str) -> Result<Outcome> {
        let Copier { context, placement: Placement { attributes, safeguards, .. }, src } = *self;
        let (mut backup, mut diffs) = (None, Vec::new());
        let mut changed = !holds(target, None, checksum)?;
        if changed && context.diff {
            diffs.push(diff::contents(Side::of_file(target.as_str(), target), Side::of_file(src.as_str(), src)));
        }
        if !changed {
            changed = attributes.apply(context, target)?.any();
        } else if !context.check {
            let draft = Draft::new(context, target, attributes, safeguards)?.inheriting(Heritage::Source(src));
            backup = install(fill(draft, target, &mut File::open(src).could_not("read", src)?, checksum)?)?;
        }
        let outcome =
            report(context, target, src.as_str(), checksum, backup).with("md5sum", Algorithm::Md5.of_file(src).ok());
        Ok(Outcome { changed, diffs, ..outcome })
    }

    /// What is inside keeps the source's modes and gets only the owner and group. The rest applies to `target` alone.
    fn folder(&self, target: &HostPath, follow: bool) -> Result<Outcome> {
        let Copier { context, placement, src } = *self;
        let top = placement.dest.child(src.name());
        let mut changed = self.mirror(&top, follow)?;
        changed |= self.give_away(&top)?;
        let mode = placement.directory_mode.as_ref().or(placement.attributes.mode.as_ref());
        changed |= placement.attributes.with_mode(mode.cloned()).apply(context, target)?.any();
        let outcome = Outcome::new(changed).with("dest", target).with("src", src);
        Ok(outcome.with("md5sum", ()).with("checksum", ()).describing(context, target))
    }

    fn mirror(&self, top: &HostPath, follow: bool) -> Result<bool> {
        let Copier { context, src, .. } = *self;
        let root = Node { name: PathBuf::new(), metadata: src.metadata().could_not("read", src)? };
        let (mut changed, mut made) = (false, Vec::new());
        for Node { name, metadata } in [root].into_iter().chain(tree::list(src, follow)?) {
            let (from, to) = (src.child(&name), top.child(&name));
            if metadata.is_file() {
                changed |= self.inner_file(&from, &to, &metadata)?;
            } else if metadata.is_symlink() {
                changed |= links::ensure_symbolic(context, &to, &from.read_link().could_not("read", &from)?)?.any();
            } else if !to.is_dir() {
                changed = true;
                if !context.check {
                    // Writable by its owner until it has been filled.
                    paths::make_folders(
                        context,
                        &to.components().as_path().with_file_name("").into(),
                        &Attributes::default(),
                    )?;
                    DirBuilder::new().mode(metadata.mode() | 0o700).create(&to).could_not("make", &to)?;
                    made.push((to, metadata.permissions()));
                }
            }
        }
        for (folder, permissions) in made.into_iter().rev() {
            fs::set_permissions(&folder, permissions).could_not("set the mode of", &folder)?;
        }
        Ok(changed)
    }

    fn inner_file(&self, from: &HostPath, to: &HostPath, model: &Metadata) -> Result<bool> {
        let checksum = Algorithm::Sha1.of_file(from).could_not("read", from)?;
        let differs = !holds(to, Some(model.len()), &checksum)?;
        if differs && !self.context.check {
            let attributes = Attributes::default().with_mode(Some(model.mode().into()));
            let mut draft = Draft::new(self.context, to, &attributes, &self.placement.safeguards)?;
            if !to.exists() {
                draft = draft.inheriting(Heritage::Source(from));
            }
            install(fill(draft, to, &mut File::open(from).could_not("read", from)?, &checksum)?)?;
        }
        Ok(differs)
    }

    /// Sets the owner and group of everything in the folder, copied or not.
    fn give_away(&self, top: &HostPath) -> Result<bool> {
        let ownership = self.placement.attributes.ownership();
        if ownership.owner.is_none() && ownership.group.is_none() || !top.exists() {
            return Ok(false);
        }
        walkdir::WalkDir::new(top).into_iter().try_fold(false, |changed, entry| {
            Ok(ownership.apply(self.context, &entry.could_not("list", top)?.into_path().into())?.any() || changed)
        })
    }
}
