//! Brings `dest` in line with a manifest, asking the controller only for the contents that differ.

use std::collections::HashSet;
use std::io::Read;
use std::path::Path;

use serde_json::Value as Json;

use super::manifest::{FileEntry, Manifest, Shape};
use super::{Placement, fill, holds, install, report, require_folder_of, verify};
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, parameters,
};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::diff::{self, Changes, Side};
use crate::modules::host::digest::Algorithm;
use crate::modules::host::draft::{Draft, Heritage, Sealed};
use crate::modules::host::{links, paths};
use crate::wire::{Diff, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("copy.receive", Effects::Converges, "Puts the controller's files in place."),
    run,
};

/// How many files are written before the first of them is synced and put in place.
const BATCH: usize = 64;

parameters! {
    struct Args {
        /// What to put there.
        manifest: Json,
        /// The SHA-1 that a file must have.
        checksum: Option<String>,
    }
    + placement: Placement
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    /// It exists and `force` is off, so not even its attributes are touched.
    Leave,
    Same,
    Write,
}

struct Item<'a> {
    entry: &'a FileEntry,
    target: HostPath,
    attributes: Attributes,
    verdict: Verdict,
}

impl Item<'_> {
    fn blame(&self, failure: Failure) -> Failure {
        failure.with("checksum", &*self.entry.checksum)
    }
}

struct Delivery<'a> {
    context: &'a Context<'a>,
    args: &'a Args,
    manifest: &'a Manifest,
    changed: bool,
    diffs: Vec<Diff>,
    backup: Option<HostPath>,
}

fn run(context: &Context) -> Result<Outcome> {
    let mut args: Args = context.arguments()?;
    let manifest: Manifest =
        serde_json::from_value(args.manifest.take()).map_err(|error| Failure::new(error.to_string()))?;
    args.placement.follow &= manifest.folders.is_empty();
    if manifest.shape == Shape::Tree {
        args.placement.dest = args.placement.dest.child("");
    }
    let mut delivery =
        Delivery { context, args: &args, manifest: &manifest, changed: false, diffs: vec![], backup: None };
    let items = manifest.files.iter().map(|entry| delivery.observe(entry)).collect::<Result<Vec<_>>>()?;
    delivery.write_files(&items)?;
    delivery.adjust_files(&items)?;
    delivery.make_other_folders(&items)?;
    delivery.make_links()?;
    Ok(delivery.into_outcome(&items))
}

impl<'a> Delivery<'a> {
    fn observe(&self, entry: &'a FileEntry) -> Result<Item<'a>> {
        let placement = &self.args.placement;
        let target = match placement.names_a_folder() || placement.dest.is_dir() {
            true if self.manifest.shape == Shape::Content => {
                return Err(Failure::new("can not use content with a dir as dest"));
            }
            true => placement.dest.child(&entry.name),
            false => placement.dest.clone(),
        };
        let target = placement.resolve(target);
        let verdict = if !placement.force && paths::look(&target)?.is_some() {
            Verdict::Leave
        } else if holds(&target, Some(entry.size), &entry.checksum)? {
            Verdict::Same
        } else {
            Verdict::Write
        };
        Ok(Item { entry, target, attributes: placement.attributes.preserving(entry.mode), verdict })
    }

    fn write_files(&mut self, items: &[Item]) -> Result<()> {
        let mut wanted = Vec::new();
        for (number, item) in items.iter().enumerate().filter(|(_, item)| item.verdict == Verdict::Write) {
            self.changed = true;
            self.diffs.extend(withheld_diff(item.entry).filter(|_| self.context.diff));
            if !self.context.check {
                self.prepare(item)?;
            }
            if !self.context.check || self.shows(item) {
                wanted.push(number);
            }
        }
        let (context, mut batch) = (self.context, Vec::new());
        let received = context.receive(&wanted, |number, content| {
            let item = &items[number];
            let draft = self.take(item, content).map_err(|failure| item.blame(failure))?;
            batch.extend(draft.map(|draft| (item, draft)));
            if batch.len() == BATCH { self.install_all(&mut batch) } else { Ok(()) }
        });
        self.install_all(&mut batch).and(received)
    }

    /// Stops at the first failure, and leaves the batch empty either way.
    fn install_all(&mut self, batch: &mut Vec<(&Item, Sealed)>) -> Result<()> {
        for (item, draft) in batch.drain(..) {
            self.backup = install(draft).map_err(|failure| item.blame(failure))?;
        }
        Ok(())
    }

    fn shows(&self, item: &Item) -> bool {
        self.context.diff && withheld_diff(item.entry).is_none()
    }

    /// Whatever can fail without the content fails before it is sent.
    fn prepare(&self, item: &Item) -> Result<()> {
        let Args { placement, checksum, .. } = self.args;
        if let Some(expected) = checksum.as_deref().filter(|expected| !expected.is_empty()) {
            verify(&item.entry.checksum, expected)?;
        }
        if placement.names_a_folder() {
            paths::make_folders(self.context, &item.target.folder(), &placement.folder_attributes())?;
        }
        require_folder_of(&item.target).map_err(|failure| item.blame(failure))
    }

    fn take<'i>(&mut self, item: &'i Item, content: &mut dyn Read) -> Result<Option<Sealed<'i>>>
    where
        'a: 'i,
    {
        let Item { entry, target, attributes, .. } = item;
        let mut shown = Vec::new();
        if self.shows(item) {
            content.read_to_end(&mut shown).could_not("receive", target)?;
            let after = Side::new(&self.source_of(item), shown.as_slice());
            self.diffs.push(diff::contents(Side::of_file(target.as_str(), target), after));
        }
        if self.context.check {
            return Ok(None);
        }
        let draft = Draft::new(self.context, target, attributes, &self.args.placement.safeguards)?;
        let draft = draft.inheriting(Heritage::TargetUnlessLink);
        fill(draft, target, &mut shown.as_slice().chain(content), &entry.checksum).map(Some)
    }

    fn source_of(&self, item: &Item) -> String {
        let source = &self.manifest.source;
        match self.manifest.shape {
            Shape::Content => item.target.to_string(),
            Shape::File => source.clone(),
            Shape::Tree => format!("{}{}", source.trim_end_matches(|c| c != '/'), item.entry.name),
        }
    }

    fn adjust_files(&mut self, items: &[Item]) -> Result<()> {
        for Item { target, attributes, .. } in items.iter().filter(|item| item.verdict == Verdict::Same) {
            let changes = attributes.apply(self.context, target)?;
            self.note(target, changes);
        }
        Ok(())
    }

    /// A folder that a file was copied into keeps its attributes if it was there already. As in Ansible, others do not.
    fn make_other_folders(&mut self, items: &[Item]) -> Result<()> {
        let copied = items.iter().filter(|item| item.verdict != Verdict::Leave);
        let filled: HashSet<_> = copied.flat_map(|item| Path::new(&item.entry.name).ancestors()).collect();
        let attributes = self.args.placement.folder_attributes();
        for name in self.manifest.folders.iter().filter(|name| !filled.contains(Path::new(name))) {
            let folder = paths::through_link(&self.args.placement.dest.child(name));
            let mut changes = Changes::default();
            if folder.is_dir() {
                changes = attributes.apply(self.context, &folder)?;
            } else {
                changes.record("state", "absent", "directory");
                if !self.context.check {
                    paths::make_folders(self.context, &folder, &attributes)?;
                }
            }
            self.note(&folder, changes);
        }
        Ok(())
    }

    fn make_links(&mut self) -> Result<()> {
        let placement = &self.args.placement;
        for (name, target) in &self.manifest.links {
            let link = placement.dest.child(name);
            if !placement.force && paths::look(&link)?.is_some() {
                continue;
            }
            if !self.context.check {
                paths::make_folders(self.context, &link.folder(), &placement.folder_attributes())?;
            }
            let mut changes = links::ensure_symbolic(self.context, &link, Path::new(target))?;
            changes.merge(placement.attributes.ownership().apply(self.context, &link)?);
            self.note(&link, changes);
        }
        Ok(())
    }

    fn note(&mut self, path: &HostPath, changes: Changes) {
        self.changed |= changes.any();
        if self.context.diff && changes.any() {
            self.diffs.push(changes.into_diff(path.as_str()));
        }
    }

    fn into_outcome(self, items: &[Item]) -> Outcome {
        let (context, source) = (self.context, &*self.manifest.source);
        let outcome = match items {
            [Item { verdict: Verdict::Write, .. }] if context.check => Outcome::default(),
            [Item { verdict: Verdict::Write, entry, target, .. }] => {
                report(context, target, source, &entry.checksum, self.backup)
                    .with("md5sum", Algorithm::Md5.of_file(target).ok())
            }
            [Item { verdict: Verdict::Same, entry, target, .. }] => {
                let outcome = Outcome::default().with("path", target).describing(context, target);
                outcome.with("checksum", &*entry.checksum).with("dest", target)
            }
            _ => Outcome::default().with("dest", &self.args.placement.dest).with("src", source),
        };
        Outcome { changed: self.changed, diffs: self.diffs, ..outcome }
    }
}

/// Why a file's content is not shown, where that is known without it.
fn withheld_diff(entry: &FileEntry) -> Option<Diff> {
    if entry.secret {
        return Some(Diff::Note("diff skipped: the content holds a secret".into()));
    }
    (entry.size > diff::SIZE_LIMIT).then(|| diff::too_large("source"))
}
