//! A playbook file: its plays, and those of the playbooks that it imports.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::collections::collection_of;
use super::keyword::Reach;
use super::level::unknown_keyword;
use super::play::Imported;
use super::reader::Loaded;
use super::{Keyword, Level, LoadError, Play, PlayShared, Reader};
use crate::data::{Diagnostic, Map, Value, path};
use crate::settings::short_name;

/// Playbooks that each import the next twice grow exponentially.
const MAX_PLAYS: usize = 10_000;

pub struct Playbook {
    /// As the user gave it.
    pub name: String,
    pub path: PathBuf,
    pub plays: Vec<Play>,
}

impl Reader<'_> {
    /// `name` is a path, or `namespace.collection.playbook`.
    pub fn playbook(&self, name: &str) -> Loaded<Playbook> {
        let path = self.find_playbook(&name.into(), &path::absolute("."))?;
        let mut plays = Vec::new();
        self.read_plays(&mut vec![path.clone()], &Imported::default(), &mut plays)?;
        Ok(Playbook { name: name.into(), path, plays })
    }

    /// A playbook that is no file, such as the one play of an ad hoc command.
    pub fn single_play(&self, play: &Value, directory: &Path) -> Loaded<Playbook> {
        let path = directory.join("__adhoc_playbook__");
        self.catalog.add_playbook_directory(directory);
        Ok(Playbook {
            name: "__adhoc_playbook__".into(),
            plays: vec![self.play(play, &path, &Imported::default())?],
            path,
        })
    }

    /// Reads the last of `files`; the others are those that imported it.
    fn read_plays(&self, files: &mut Vec<PathBuf>, imported: &Imported, plays: &mut Vec<Play>) -> Loaded<()> {
        let file = files.last().expect("there is a file to read").clone();
        let directory = file.parent().unwrap_or(&file);
        self.catalog.add_playbook_directory(directory);
        let mut imported = imported.clone();
        imported.keywords.extend(collection_of(&file).map(|name| (Keyword::Collections, name.into())));
        let content = self.load(&file)?;
        for entry in list_of_plays(&content, &file)? {
            if plays.len() >= MAX_PLAYS {
                return Err(entry
                    .error(format!("Limit exceeded: a playbook may have at most {MAX_PLAYS} plays"))
                    .into());
            }
            let is_import = |(key, _): &(&Value, &Value)| short_name(&key.to_text()) == "import_playbook";
            match entry.as_map().and_then(|entries| Some((entries, entries.iter().find(is_import)?))) {
                Some((entries, (key, name))) => {
                    let (inner, level) = import_context(entries, key, directory, &imported)?;
                    let path = self.find_playbook(&self.render_early(name, &level)?, directory)?;
                    if files.contains(&path) {
                        return Err(name.error(format!("{} imports itself", path.display())).into());
                    }
                    files.push(path);
                    self.read_plays(files, &inner, plays)?;
                    files.pop();
                }
                None => plays.push(self.play(entry, &file, &imported)?),
            }
        }
        Ok(())
    }

    fn find_playbook(&self, name: &Value, directory: &Path) -> Loaded<PathBuf> {
        let text = name.to_text();
        let path = path::within(directory, &text);
        if path.exists() && !path.is_dir() {
            return Ok(path);
        }
        let in_collection = self.catalog.collections.locate(&text).and_then(|(_, playbook, folder)| {
            let stem = playbook.trim_end_matches(".yml").trim_end_matches(".yaml").replace('.', "/");
            ["yml", "yaml"].iter().map(|end| folder.join(format!("playbooks/{stem}.{end}"))).find(|path| path.is_file())
        });
        in_collection.ok_or_else(|| {
            let problem = if path.is_dir() { "does not appear to be a file" } else { "could not be found" };
            LoadError::Missing(suggest_sibling(name.error(format!("the playbook: {text} {problem}")), &path))
        })
    }
}

fn list_of_plays<'v>(content: &'v Value, file: &Path) -> Result<&'v [Value], Diagnostic> {
    match content.as_list() {
        Some([]) => Err(content.error(format!("A playbook must contain at least one play: {}", file.display()))),
        Some(plays) => Ok(plays),
        None if content.is_null() => Err(Diagnostic::new(format!("Empty playbook, nothing to do: {}", file.display()))),
        None => Err(content
            .error(format!("A playbook must be a list of plays, got a {} instead", content.type_name()))
            .help("start each play with '- ', as in '- hosts: all'")),
    }
}

/// What an `import_playbook` entry passes down, and the level at which its path is rendered.
fn import_context(entries: &Map, import: &Value, directory: &Path, outer: &Imported) -> Loaded<(Imported, Rc<Level>)> {
    let mut level = Level::root(PlayShared { directory: directory.into(), ..PlayShared::default() });
    for (key, value) in entries.iter().filter(|(key, _)| *key != import && key.as_str() != Some("name")) {
        if !level.accept(&key.to_text(), value, Reach::Block)? {
            return Err(unknown_keyword(key, "PlaybookInclude", Reach::Block, &["name"]).into());
        }
    }
    // Ansible accepts the other keywords here but gives them no effect.
    let passed_down = level.keywords.iter().filter(|(keyword, _)| matches!(keyword, Keyword::When | Keyword::Tags));
    let mut vars = level.vars.take().as_deref().cloned().unwrap_or_default();
    vars.update(&outer.vars);
    level.play.vars.replace(Arc::new(vars.clone()));
    let keywords = passed_down
        .chain(outer.keywords.iter().filter(|(keyword, _)| *keyword != Keyword::Collections))
        .cloned()
        .collect();
    Ok((Imported { vars, keywords }, Rc::new(level)))
}

/// Offers a file of nearly the same name from the same folder.
pub(super) fn suggest_sibling(error: Diagnostic, missing: &Path) -> Diagnostic {
    let (Some(folder), Some(name)) = (missing.parent(), missing.file_name()) else { return error };
    let siblings = folder.read_dir().into_iter().flatten().flatten().filter(|entry| entry.file_name() != name);
    let siblings: Vec<_> = siblings.filter_map(|entry| entry.file_name().into_string().ok()).collect();
    error.suggest(&name.to_string_lossy(), siblings.iter().map(String::as_str))
}
