//! `include_vars`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::at_once;
use crate::actions::{Action, Conduct, Effect, Invocation, TaskResult};
use crate::compat::regex::Regex;
use crate::data::{Diagnostic, Map, Result, Value};
use crate::modules::framework::{Declaration, Effects, choices, parameters};
use crate::settings::HashBehaviour;
use crate::template::{Scope, Templar, find_file};

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>("include_vars", Effects::None, "Loads variables from a file or a folder."),
    free_form: Some("file"),
    conduct: Conduct::ON_CONTROLLER,
    run: |invocation| at_once(run(invocation)),
};

choices! {
    enum Combining { Replace = "replace", Merge = "merge" }
}

parameters! {
    struct Args {
        /// The file, looked for in `vars` folders first.
        file: Option<String>,
        /// A folder to load in the order of its names.
        dir: Option<String>,
        /// The one variable to put everything under.
        name: Option<String>,
        /// How many levels of `dir` to read; 0 reads all.
        depth: i64 = "0",
        /// Load only files whose name this regular expression matches.
        files_matching: Option<String>,
        /// Regular expressions for the ends of names to leave out.
        ignore_files: Option<Vec<String>>,
        /// The extensions that files in `dir` may have.
        extensions: Vec<String> = "yaml,yml,json",
        /// Whether to pass over other files rather than fail.
        ignore_unknown_extensions: bool = "false",
        /// Whether dictionaries are merged into the variables that exist.
        hash_behaviour: Option<Combining>,
    }
}

fn run(invocation: &Invocation) -> Result<TaskResult> {
    let args: Args = invocation.arguments(ACTION.declaration)?;
    let is_for_folders = |name: &Value| !["file", "name", "hash_behaviour"].contains(&&*name.to_text());
    let files = match (&args.file, &args.dir) {
        (Some(_), _) if invocation.args.keys().any(is_for_folders) => {
            return Err(Diagnostic::new("You are mixing file only and dir only arguments, these are incompatible"));
        }
        (Some(file), _) => find_file("vars", file.trim_end_matches('\n'), invocation.scope).map(|path| vec![path]),
        (None, Some(folder)) => files_in(&locate_folder(invocation, folder), &args),
        (None, None) => {
            Err(Diagnostic::new("Could not find file on the Ansible Controller.").help("name a file or a dir"))
        }
    };
    let loaded = match files {
        Ok(files) => load(invocation.templar, &files)?.map(|loaded| (files, loaded)),
        Err(error) => Err(error),
    };
    let (files, (mut vars, is_secret)) = match loaded {
        Ok(loaded) => loaded,
        Err(error) => return Ok(refusal(&error)),
    };
    if let Some(name) = &args.name {
        vars = Map::new().with(name.as_str(), vars);
    }
    if args.hash_behaviour == Some(Combining::Merge) {
        let mut merged: Map =
            vars.keys().filter_map(|name| Some((name.clone(), invocation.scope.get(&name.to_text())?))).collect();
        HashBehaviour::Merge.combine(&mut merged, &vars);
        vars = merged;
    }
    let paths: Value = files.iter().map(|path| path.display().to_string()).collect();
    let result = TaskResult { is_secret, ..TaskResult::of(Map::new().with("ansible_included_var_files", paths)) };
    Ok(result.with_effect(Effect::IncludeVars(vars)))
}

/// The variables that a task with these arguments would set, if that is easily told.
pub fn names(arguments: &Map, templar: &Templar, scope: &Scope) -> Option<Vec<Arc<str>>> {
    if let Some(name) = arguments.get("name") {
        return Some(vec![name.to_text()]);
    }
    let file = find_file("vars", arguments.get("file")?.as_str()?, scope).ok()?;
    Some(load(templar, &[file]).ok()?.ok()?.0.keys().map(Value::to_text).collect())
}

/// A failure in the shape that playbooks read, with the reason in `message`.
fn refusal(reason: &Diagnostic) -> TaskResult {
    let fields = Map::new()
        .with("message", reason.to_string())
        .with("msg", reason.to_string())
        .with("ansible_facts", Map::new())
        .with("ansible_included_var_files", Vec::<Value>::new());
    TaskResult { failed: true, ..TaskResult::of(fields) }
}

/// The variables, and whether any came out of a vault. The inner error is for a file that holds something else.
fn load(templar: &Templar, files: &[PathBuf]) -> Result<Result<(Map, bool)>> {
    let loader = templar.loader();
    let (mut vars, mut is_secret) = (Map::new(), false);
    for file in files {
        let source = loader.read_source(file)?;
        let content = loader.parse(source)?;
        is_secret |= source.is_secret();
        match content.as_map() {
            Some(more) => vars.update(more),
            None if content.is_null() => {}
            None => return Ok(Err(content.error(format!("'{}' must be stored as a dictionary/hash", file.display())))),
        }
    }
    Ok(Ok((vars, is_secret)))
}

/// In a role it starts at the role's `vars`; elsewhere, beside the task's file.
fn locate_folder(invocation: &Invocation, folder: &str) -> PathBuf {
    let variable =
        |name| invocation.scope.get(name).and_then(|value| Some(PathBuf::from(value.as_items().first()?.as_str()?)));
    match variable("role_path") {
        Some(role) if Path::new(folder).starts_with("vars") => role.join(folder),
        Some(role) => role.join("vars").join(folder),
        None => variable("ansible_search_path").unwrap_or_default().join(folder),
    }
}

fn files_in(folder: &Path, args: &Args) -> Result<Vec<PathBuf>> {
    if !folder.is_dir() {
        let problem = if folder.exists() { "is not a directory" } else { "directory does not exist" };
        return Err(Diagnostic::new(format!("{} {problem}", folder.display())));
    }
    let depth = usize::try_from(args.depth).ok().filter(|depth| *depth > 0).unwrap_or(usize::MAX);
    let mut files = Vec::new();
    for entry in walkdir::WalkDir::new(folder).follow_links(true).max_depth(depth) {
        let entry = entry.map_err(|error| Diagnostic::new(error.to_string()))?;
        if entry.file_type().is_file() && is_wanted(entry.path(), args)? {
            files.push(entry.into_path());
        }
    }
    files.sort_by_cached_key(|path| (path.parent().map(|parent| parent.as_os_str().to_owned()), path.clone()));
    Ok(files)
}

fn is_wanted(path: &Path, args: &Args) -> Result<bool> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_found = |pattern: &str| {
        let found = Regex::new(pattern).and_then(|regex| regex.is_found(&name));
        found.map_err(|error| Diagnostic::new(format!("Invalid regular expression '{pattern}': {error}")))
    };
    for ending in args.ignore_files.iter().flatten().flat_map(|endings| endings.split_whitespace()) {
        if is_found(&format!("{ending}$"))? {
            return Ok(false);
        }
    }
    if !args.files_matching.as_deref().map_or(Ok(true), is_found)? {
        return Ok(false);
    }
    let has_extension =
        args.extensions.iter().any(|extension| path.extension().unwrap_or_default() == extension.as_str());
    if !has_extension && !args.ignore_unknown_extensions {
        let known = args.extensions.join(", ");
        return Err(Diagnostic::new(format!("'{}' does not have a valid extension: {known}", path.display())));
    }
    Ok(has_extension)
}
