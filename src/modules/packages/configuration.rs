//! The small files that tell a package manager where to look and whom to trust.

use std::fs;
use std::io::ErrorKind;

use serde_json::Value as Json;

use crate::modules::framework::{Context, Explain, HostPath, Result};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::diff::{self, Side};
use crate::modules::host::draft::{self, Safeguards};
use crate::modules::host::paths;
use crate::wire::Outcome;

/// Nothing if there is no such file.
pub fn read(path: &HostPath) -> Result<Option<Vec<u8>>> {
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => read.map(Some).could_not("read", path),
    }
}

pub fn with_mode(mode: impl Into<Option<Json>>) -> Attributes {
    Attributes::default().with_mode(mode.into())
}

impl Outcome {
    /// Makes a file hold `content`, or with `None` be gone, and records the change.
    pub(super) fn settle(
        &mut self,
        context: &Context,
        path: &HostPath,
        content: Option<&[u8]>,
        attributes: &Attributes,
    ) -> Result<()> {
        let (before, target) = (read(path)?, paths::through_link(path));
        if before.as_deref() == content {
            self.changed |= content.is_some() && attributes.apply(context, &target)?.any();
            return Ok(());
        }
        self.changed = true;
        if context.diff {
            let side = |content: Option<&[u8]>| {
                Side::new(content.map_or("/dev/null", |_| path.as_str()), content.unwrap_or_default())
            };
            self.diffs.push(diff::contents(side(before.as_deref()), side(content)));
        }
        match content {
            _ if context.check => Ok(()),
            None => fs::remove_file(path).could_not("remove", path),
            Some(content) => {
                paths::make_folders(context, &target.folder(), &with_mode(Json::from("0755")))?;
                draft::write(context, &target, content, attributes, &Safeguards::default()).map(drop)
            }
        }
    }
}
