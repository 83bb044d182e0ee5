//! Lookups that find, read or render files on the controller.

use std::path::{Path, PathBuf};

use super::{Call, Family, options, texts};
use crate::data::{Diagnostic, Map, Marks};
use crate::template::python::methods::string::is_space;
use crate::template::python::path;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Arg, Args, Context, Outcome, Val, fail, limits, marks};
use crate::template::{FileOptions, file, search};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("file", contents),
        ("unvault", unvault),
        ("template", template),
        ("fileglob", glob),
        ("first_found", first_found),
    ],
};

/// The bytes of a file in `files/`, decrypted if need be.
pub fn read(context: &Context, name: &str) -> Outcome<Vec<u8>> {
    let path = search::find_file("files", name, &context.scope).map_err(|error| {
        let message = format!("Unable to access the file '{name}': File not found.");
        Diagnostic::new(message).help(error.message)
    })?;
    let (bytes, is_secret) = context.engine.loader.read_bytes(&path)?;
    marks::note(if is_secret { Marks::SECRET } else { Marks::NONE });
    limits::step().map(|()| bytes)
}

fn contents(call: Call) -> Outcome<Vec<Val>> {
    let [left, right] = call.options.bind(["lstrip", "rstrip"])?;
    let (left, right) = (options::flag(&left, false)?, options::flag(&right, true)?);
    let stripped =
        |text: &str| text.trim_start_matches(|c| left && is_space(c)).trim_end_matches(|c| right && is_space(c)).into();
    let read = |name| {
        let content = Val::from_bytes(read(call.context, name)?);
        Ok(content.as_str().map(stripped).unwrap_or(content))
    };
    texts(&call.terms)?.into_iter().map(read).collect()
}

fn unvault(call: Call) -> Outcome<Vec<Val>> {
    texts(&call.terms)?.into_iter().map(|name| read(call.context, name).map(Val::from_bytes)).collect()
}

fn template(mut call: Call) -> Outcome<Vec<Val>> {
    let extra = call.options.take("template_vars").given().map(Val::to_data).transpose()?.unwrap_or_default();
    // Ansible has come to ignore these two.
    for obsolete in ["convert_data", "jinja2_native"] {
        call.options.take(obsolete);
    }
    let overrides = call.options.named.iter().map(|(name, val)| Ok((name.clone(), val.to_data()?)));
    let overrides: Map = overrides.collect::<Outcome<_>>()?;
    let render = |name: &str| {
        let Ok(path) = search::find_file("templates", name, &call.context.scope) else {
            fail!("the template file {name} could not be found for the lookup");
        };
        let options = FileOptions { overrides: overrides.clone(), name: name.into(), destination: None };
        file::render(call.context, &path, &options, extra.as_map().cloned().unwrap_or_default())
    };
    texts(&call.terms)?.into_iter().map(render).collect()
}

fn glob(call: Call) -> Outcome<Vec<Val>> {
    let scope = &call.context.scope;
    let matches = |term: &str| {
        let (folder, pattern) = path::split(term);
        let folders: Vec<PathBuf> = match folder {
            "" => search::search_folders(scope).into_iter().flat_map(|folder| [folder.join("files"), folder]).collect(),
            _ => search::find_file("files", folder, scope).into_iter().collect(),
        };
        let within = |folder: &Path| {
            path::matching_files(&path::join(&glob::Pattern::escape(&folder.to_string_lossy()), pattern))
        };
        folders.iter().map(|folder| within(folder)).find(|found| !found.is_empty()).unwrap_or_default()
    };
    Ok(texts(&call.terms)?.into_iter().flat_map(matches).map(Val::from).collect())
}

fn first_found(call: Call) -> Outcome<Vec<Val>> {
    call.options.check()?;
    let mut plan = Candidates { skips_undefined: call.is_loop, ..Candidates::default() };
    let files = plan.configure(call.options)?;
    plan.add(&if call.terms.is_empty() { files } else { call.terms.into() })?;

    let scope = &call.context.scope;
    let action = scope.action().unwrap_or_default();
    let subfolder = [("template", "templates"), ("var", "vars")].into_iter().find(|(word, _)| action.contains(word));
    let subfolder = subfolder.map_or("files", |(_, subfolder)| subfolder);
    match plan.names.iter().find_map(|name| search::find_file(subfolder, name, scope).ok()) {
        Some(found) => Ok(vec![path::absolute(&found.to_string_lossy()).into()]),
        None if plan.may_find_nothing => Ok(Vec::new()),
        None => fail!("No file was found when using first_found."),
    }
}

/// The names that `first_found` tries. A dictionary among the terms replaces the options from there on.
#[derive(Default)]
struct Candidates {
    names: Vec<String>,
    folders: Vec<String>,
    may_find_nothing: bool,
    skips_undefined: bool,
}

impl Candidates {
    /// Gives back the `files` option.
    fn configure(&mut self, mut options: Args) -> Outcome<Val> {
        let list = |option: Arg| option.given().cloned().unwrap_or_else(|| Vec::new().into());
        self.folders = self.split(&list(options.take("paths")), ",:;")?;
        self.may_find_nothing = options::flag(&options.take("skip"), false)?;
        Ok(list(options.take("files")))
    }

    fn add(&mut self, term: &Val) -> Outcome<()> {
        let _level = limits::descend()?;
        let files = match term {
            Val::Dict(options) => {
                let named = options.entries()?.into_iter().map(|(name, val)| Ok((name.to_text()?, val)));
                self.configure(Args { positional: Vec::new(), named: named.collect::<Outcome<_>>()? })?
            }
            _ if term.is_sequence() => return term.members()?.iter().try_for_each(|term| self.add(term)),
            _ => term.clone(),
        };
        let files = self.split(&files, ",;")?;
        let folders = if self.folders.is_empty() { &[String::new()][..] } else { &self.folders };
        limits::check_items(self.names.len() + folders.len().saturating_mul(files.len()))?;
        self.names.extend(folders.iter().flat_map(|folder| files.iter().map(|file| path::join(folder, file))));
        Ok(())
    }

    fn split(&self, names: &Val, separators: &str) -> Outcome<Vec<String>> {
        let _level = limits::descend()?;
        Ok(match names {
            _ if self.skips_undefined && names.is_undefined() => Vec::new(),
            _ if names.is_sequence() => {
                names.members()?.iter().map(|name| self.split(name, separators)).collect::<Outcome<Vec<_>>>()?.concat()
            }
            _ => limits::collect(names.expect_str()?.split(|c| separators.contains(c)).map(String::from))?,
        })
    }
}
