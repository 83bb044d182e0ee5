//! `assemble`.

use std::fs;
use std::path::{Path, PathBuf};

use crate::compat::regex::Regex;
use crate::compat::text::unescape_bytes;
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, parameters,
};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::diff::{self, Side};
use crate::modules::host::digest::Algorithm;
use crate::modules::host::draft::{self, Safeguards};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "assemble",
        Effects::Converges,
        "Joins the files of a folder into one file, in the order of their names.",
    ),
    run,
};

parameters! {
    struct Args {
        /// The file to write.
        dest: HostPath,
    }
    + fragments: Fragments
    + safeguards: Safeguards
    + attributes: Attributes
}

parameters! {
    pub struct Fragments {
        /// The folder that holds the fragments.
        src: String,
        /// Whether `src` is on the host rather than the controller.
        remote_src: bool = "true",
        /// Only fragments whose names match this are used.
        regexp: Option<String>,
        /// Whether fragments whose names begin with a dot are left out.
        ignore_hidden: bool = "false",
        /// A line to put between fragments. Backslash escapes count.
        delimiter: Option<String>,
        /// Whether fragments in a vault on the controller are decrypted.
        decrypt: bool = "true",
    }
}

impl Fragments {
    pub fn list(&self, folder: &HostPath) -> Result<Vec<PathBuf>> {
        if !folder.is_dir() {
            let problem = if folder.exists() { "is not a directory" } else { "does not exist" };
            return Err(Failure::new(format!("Source ({folder}) {problem}")));
        }
        let text = self.regexp.as_deref().unwrap_or_default();
        let pattern =
            Regex::new(text).map_err(|error| Failure::new(format!("Invalid Regexp ({error}) in \"{text}\"")))?;
        let mut paths = Vec::new();
        for entry in folder.read_dir().could_not("list", folder)? {
            let path = entry.could_not("list", folder)?.path();
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            if path.is_file() && !(self.ignore_hidden && name.starts_with('.')) && pattern.is_found(&name)? {
                paths.push(path);
            }
        }
        paths.sort();
        Ok(paths)
    }

    pub fn join(&self, fragments: &[Vec<u8>]) -> Vec<u8> {
        let mut delimiter = unescape_bytes(self.delimiter.as_deref().unwrap_or_default());
        // On the controller, Ansible adds a newline even to a delimiter that has one.
        let is_complete = delimiter.is_empty() || (self.remote_src && delimiter.ends_with(b"\n"));
        if !is_complete {
            delimiter.push(b'\n');
        }
        let mut joined = Vec::new();
        for (index, fragment) in fragments.iter().enumerate() {
            joined.extend(fragment);
            if index + 1 < fragments.len() {
                joined.extend((!fragment.ends_with(b"\n")).then_some(b'\n').iter().chain(&delimiter));
            }
        }
        joined
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { dest, fragments, safeguards, attributes } = context.arguments()?;
    let src = context.environment.path(context.environment.expand(&fragments.src));
    let read = |path: &Path| fs::read(path).could_not("read", path.display());
    let content = fragments.join(&fragments.list(&src)?.iter().map(|path| read(path)).collect::<Result<Vec<_>>>()?);
    let checksum = Algorithm::Sha1.of_bytes(&content);
    let mut outcome = Outcome::new(!Algorithm::Sha1.of_file(&dest).is_ok_and(|found| found == checksum));
    if outcome.changed && context.diff {
        outcome.diffs.push(diff::contents(Side::of_file(dest.as_str(), &dest), Side::new(src.as_str(), &content[..])));
    }
    if !outcome.changed {
        outcome.changed = attributes.apply(context, &dest)?.any();
    } else if !context.check
        && let Some(backup) = draft::write(context, &dest, &content, &attributes, &safeguards)?.backup
    {
        outcome.set("backup_file", &backup);
    }
    let outcome = outcome.with("src", &src).with("dest", &dest).with("checksum", checksum);
    Ok(outcome.with("md5sum", Algorithm::Md5.of_bytes(&content)).with("msg", "OK").describing(context, &dest))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn joins_fragments_in_order() {
        let mut scratch = Scratch::default();
        for (name, text) in [("d/2", "two"), ("d/10", "ten"), ("d/.h", "hidden\n"), ("d/sub/x", "x")] {
            scratch.write(name, text);
        }
        scratch.converge("assemble", json!({"src": "d", "dest": "all"}));
        assert_eq!(scratch.read("all"), "hidden\nten\ntwo");
        scratch.converge("assemble", json!({"src": "d", "dest": "all", "regexp": r"\d", "delimiter": r"#\t#"}));
        assert_eq!(scratch.read("all"), "ten\n#\t#\ntwo");
    }
}
