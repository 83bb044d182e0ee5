//! Editing a text file: read it, decide on its new text, and save that if it differs.

use std::fs;
use std::io::ErrorKind;
use std::sync::{Mutex, MutexGuard};

use super::attributes::Attributes;
use super::diff::Changes;
use super::draft::{self, Safeguards};
use super::paths;
use crate::compat::encoding::{Encoding, EncodingError};
use crate::modules::framework::{Context, Explain, Failure, HostPath, Result};
use crate::wire::{Diff, Outcome};

/// A module holds this from reading a file to saving it. Many hosts may delegate to this one at once, and each would
/// save over the others' edits.
pub fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    crate::wire::lock(&TURN)
}

pub struct TextFile<'a> {
    path: &'a HostPath,
    encoding: Encoding,
    /// Nothing if the file does not exist.
    text: Option<String>,
    follows_links: bool,
}

/// What saving did, or would do in check mode.
pub struct Saved {
    pub rewritten: bool,
    pub attributes: Changes,
    pub backup: Option<HostPath>,
    pub diffs: Vec<Diff>,
}

impl<'a> TextFile<'a> {
    pub fn read(path: &'a HostPath) -> Result<TextFile<'a>> {
        TextFile::read_as(path, "utf-8")
    }

    pub fn read_as(path: &'a HostPath, encoding: &str) -> Result<TextFile<'a>> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            Err(error) if error.kind() == ErrorKind::IsADirectory => {
                return Err(Failure::new(format!("Path {path} is a directory !")).with("rc", 256));
            }
            read => Some(read.could_not("read", path)?),
        };
        let unreadable = |error: EncodingError| Failure::new(format!("Could not read {path}: {error}"));
        let encoding = Encoding::named(encoding).map_err(unreadable)?;
        let text = bytes.map(|bytes| encoding.decode(bytes)).transpose().map_err(unreadable)?;
        Ok(TextFile { path, encoding, text, follows_links: true })
    }

    /// Reads every line end as `\n`, as Python's text mode does. A file that is then edited is saved that way.
    pub fn with_plain_newlines(mut self) -> TextFile<'a> {
        if let Some(text) = self.text.as_mut().filter(|text| text.contains('\r')) {
            *text = text.replace("\r\n", "\n").replace('\r', "\n");
        }
        self
    }

    /// Otherwise saving replaces a link with a file.
    pub fn following_links(self, follows_links: bool) -> TextFile<'a> {
        TextFile { follows_links, ..self }
    }

    pub fn exists(&self) -> bool {
        self.text.is_some()
    }

    /// Empty if the file does not exist.
    pub fn text(&self) -> &str {
        self.text.as_deref().unwrap_or_default()
    }

    /// Writes through a link, and makes the file and its folders if need be. `None` keeps the text as it is.
    pub fn save(
        &self,
        context: &Context,
        text: Option<&str>,
        attributes: &Attributes,
        safeguards: &Safeguards,
    ) -> Result<Saved> {
        let target = if self.follows_links { paths::through_link(self.path) } else { self.path.clone() };
        let text = text.filter(|text| Some(*text) != self.text.as_deref());
        let mut saved =
            Saved { rewritten: text.is_some(), attributes: Changes::default(), backup: None, diffs: vec![] };
        if context.diff {
            let header = Some(format!("{} (content)", self.path));
            let (before, after) = (self.text().into(), text.unwrap_or(self.text()).into());
            saved.diffs.push(Diff::Text { before_header: header.clone(), before, after_header: header, after });
        }
        match text {
            Some(text) if !context.check => {
                let unwritable = |error| Failure::new(format!("Could not write {}: {error}", self.path));
                let bytes = self.encoding.encode(text).map_err(unwritable)?;
                paths::make_folders(context, &target.folder(), &Attributes::default())?;
                let written = draft::write(context, &target, &bytes, attributes, safeguards)?;
                (saved.backup, saved.attributes) = (written.backup, written.attributes);
            }
            _ if self.exists() => saved.attributes = attributes.apply(context, &target)?,
            _ => {}
        }
        if context.diff && saved.attributes.any() {
            saved.diffs.push(saved.attributes.clone().into_diff(self.path.as_str()));
        }
        Ok(saved)
    }
}

impl Saved {
    pub fn changed(&self) -> bool {
        self.rewritten || self.attributes.any()
    }

    /// `edit` says what happened to the text, if anything did. A backup is returned as `backup_file`.
    pub fn into_outcome(self, edit: &str) -> Outcome {
        let notes = [(self.rewritten, edit), (self.attributes.any(), "ownership, perms or SE linux context changed")];
        let message: Vec<_> = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
        let mut outcome = Outcome::new(self.changed()).with("msg", message.join(" and "));
        if let Some(backup) = &self.backup {
            outcome.set("backup_file", backup);
        }
        outcome.with_diffs(self.diffs)
    }
}
