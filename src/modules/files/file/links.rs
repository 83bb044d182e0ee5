//! `state: link` and `state: hard`.

use std::fs;
use std::path::Path;

use super::{Task, refusal};
use crate::modules::framework::{Explain, Failure, HostPath, Result};
use crate::modules::host::diff::Changes;
use crate::modules::host::links;
use crate::modules::host::paths::{self, Presence};
use crate::wire::Outcome;

impl Task<'_> {
    pub(super) fn symbolic_link(&self) -> Result<Outcome> {
        let path = &self.args.path;
        let before = Presence::at(path)?;
        let mut src = self.args.src.as_ref().map(HostPath::to_string);
        if let Some(src) = src.as_ref().filter(|_| !self.args.force) {
            let target = if before == Presence::Directory { path.child(src) } else { path.folder().child(src) };
            if !target.exists() {
                let message =
                    format!("src file does not exist, use 'force=yes' if you really want to create the link: {target}");
                return Err(refusal(path, message).with("src", &**src));
            }
        }
        if !self.args.force && !matches!(before, Presence::Absent | Presence::Link) {
            return Err(refusal(path, format!("refusing to convert from {before} to symlink for {path}")));
        }
        let mut changes = match &src {
            Some(src) => links::ensure_symbolic(self.context, path, Path::new(src))?,
            None if before == Presence::Link => Changes::default(),
            None => return Err(Failure::new("src is required for creating new symlinks")),
        };
        if src.is_none() && self.args.follow && path.exists() {
            src = Some(path.read_link().could_not("read the link", path)?.display().to_string());
        }
        if path.exists() || !self.args.follow {
            changes.merge(self.adjust(&self.subject())?);
        } else if !self.context.check {
            self.context.warn(
                "Cannot set fs attributes on a non-existent symlink target. follow should be set to False to avoid this.",
            );
        }
        Ok(self.report("dest", path, changes).with("src", src))
    }

    pub(super) fn hard_link(&self) -> Result<Outcome> {
        let path = &self.args.path;
        let mut changes = match (&self.args.src, Presence::at(path)?) {
            (Some(src), before) => self.link_to(src, before)?,
            (None, Presence::Hard) => Changes::default(),
            (None, _) => return Err(Failure::new("src is required for creating new hardlinks")),
        };
        changes.merge(self.adjust(&self.subject())?);
        Ok(self.report("dest", path, changes).with("src", self.args.src.as_ref().map(HostPath::as_str)))
    }

    fn link_to(&self, src: &HostPath, before: Presence) -> Result<Changes> {
        let path = &self.args.path;
        let cannot = |message: &str| Failure::new(message).with("dest", path).with("src", src);
        if !src.exists() {
            return Err(cannot("src does not exist"));
        }
        let original = if self.args.follow { paths::through_link(src) } else { src.clone() };
        let identity = |path| paths::look(path).map(|found| found.as_ref().map(paths::identity));
        let mut changes = Changes::default();
        match before {
            _ if identity(path)? == identity(&original)? => return Ok(changes),
            Presence::Directory => return Err(cannot("Cannot link, directory exists at destination")),
            Presence::Hard if !self.args.force => {
                return Err(cannot("Cannot link, different hard link exists at destination"));
            }
            Presence::File if !self.args.force => return Err(cannot("Cannot link, file exists at destination")),
            _ => changes.record("state", before.to_string(), "hard"),
        }
        if !self.context.check {
            links::put(path, |link| fs::hard_link(&original, link))?;
        }
        Ok(changes)
    }
}
