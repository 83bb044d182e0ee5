//! `apt_repository`. Only the lines that must change are touched.

use std::os::unix::fs::MetadataExt;

use serde_json::Value as Json;

use super::ppa::Ppa;
use super::update::Retries;
use crate::modules::framework::{Context, Declaration, Effects, Failure, HostPath, Module, Result, parameters};
use crate::modules::host::root::Root;
use crate::modules::host::text_file::take_turn;
use crate::modules::host::{attributes::Attributes, text_file::TextFile};
use crate::modules::packages::Presence;
use crate::modules::packages::configuration::with_mode;
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "apt_repository",
        Effects::Converges,
        "Adds or removes a line in apt's `.list` files.",
    ),
    run,
};

const FOLDER: &str = "/etc/apt/sources.list.d";
const LOCK_TIMEOUT: i64 = 60;

parameters! {
    #[expect(dead_code, reason = "install_python_apt is about Python")]
    struct Args {
        /// A line that starts with `deb` or `deb-src`, or `ppa:owner/name`.
        repo: String,
        /// Whether the line should be there.
        state: Presence = "present",
        /// The file for a new line, without `.list`. By default it is named after the address.
        filename: Option<String>,
        /// The permissions of the file that gets a new line.
        mode: Option<Json>,
        /// Whether to update the lists of packages after a change. If that fails, the change is undone.
        update_cache | "update-cache": bool = "true",
        /// The release to use from a PPA. By default it is the host's.
        codename: Option<String>,
        /// Whether Launchpad's certificates are checked.
        validate_certs: bool = "true",
        /// Whether the module may install what it needs itself. It needs nothing.
        install_python_apt: bool = "true",
    }
    + retries: Retries
}

/// A change to one file. `None` is no file.
struct Edit {
    path: HostPath,
    before: Option<String>,
    after: Option<String>,
    attributes: Attributes,
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    let (root, ppa) = (super::super::root(context), Ppa::parse(&args.repo));
    let (source, address) = args.source(&root, ppa.as_ref())?;
    let edits = args.edits(context, &root, &source, &address)?;
    if let Some(ppa) = ppa.filter(|_| args.state == Presence::Present && !edits.is_empty() && !context.check) {
        ppa.trust(context, &root, args.validate_certs)?;
    }
    let mut outcome = Outcome::default().with("repo", &*args.repo).with("state", args.state.to_string());
    let former = Vec::from_iter(edits.iter().map(|edit| attributes_of(&edit.path)));
    for edit in &edits {
        outcome.settle(context, &edit.path, edit.after.as_deref().map(str::as_bytes), &edit.attributes)?;
    }
    if outcome.changed
        && args.update_cache
        && !context.check
        && let Err(failure) = args.retries.update(context, LOCK_TIMEOUT)
    {
        for (edit, attributes) in edits.iter().zip(&former) {
            outcome.settle(context, &edit.path, edit.before.as_deref().map(str::as_bytes), attributes)?;
        }
        return Err(failure);
    }
    let paths = |counts: fn(&&Edit) -> bool| Vec::from_iter(edits.iter().filter(counts).map(|edit| &edit.path));
    Ok(outcome
        .with("sources_added", paths(|it| it.before.is_none()))
        .with("sources_removed", paths(|it| it.after.is_none())))
}

/// A file that is removed and then put back may hold a password.
fn attributes_of(path: &HostPath) -> Attributes {
    let Ok(metadata) = path.metadata() else { return Attributes::default() };
    let [owner, group] = [metadata.uid(), metadata.gid()].map(|id| Some(id.to_string()));
    Attributes { owner, group, ..with_mode(Json::from(metadata.mode())) }
}

impl Args {
    /// The line, and what a file for it is named after.
    fn source(&self, root: &Root, ppa: Option<&Ppa>) -> Result<(String, String)> {
        if let Some(ppa) = ppa {
            let codename =
                self.codename.clone().or_else(|| root.assignments("/etc/os-release").remove("VERSION_CODENAME"));
            let codename =
                codename.ok_or_else(|| Failure::new("This host's release has no codename; give codename"))?;
            return Ok((ppa.line(&codename), format!("{}_{codename}", self.repo)));
        }
        let invalid = || Failure::new(format!("Invalid repository string: {}", self.repo.trim()));
        let source = source_in(&self.repo).ok_or_else(invalid)?;
        let (_, rest) = source.split_once(' ').ok_or_else(invalid)?;
        let rest = rest.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(rest, |(_, rest)| rest);
        let address = rest.split_whitespace().next().ok_or_else(invalid)?;
        let address = address.rsplit("://").next().unwrap_or(address);
        // A password must not end up in a file's name.
        let address = address.split_once('@').map_or(address, |(_, rest)| rest).to_owned();
        Ok((source, address))
    }

    fn edits(&self, context: &Context, root: &Root, source: &str, address: &str) -> Result<Vec<Edit>> {
        let parts = root.list(FOLDER).into_iter().filter(|name| name.ends_with(".list") && !name.starts_with('.'));
        let (mut edits, mut is_known) = (Vec::new(), false);
        for path in
            [root.path("/etc/apt/sources.list")].into_iter().chain(parts.map(|name| root.path(FOLDER).join(name)))
        {
            let path = HostPath::from(path);
            let before = TextFile::read(&path)?.text().to_owned();
            is_known |= before.lines().any(|line| source_in(line).as_deref() == Some(source));
            let after: String =
                before.split_inclusive('\n').filter_map(|line| revise(line, source, self.state)).collect();
            if after != before {
                edits.push(Edit {
                    path,
                    before: Some(before),
                    after: Some(after).filter(|it| !it.is_empty()),
                    attributes: with_mode(None),
                });
            }
        }
        match self.state {
            // Enabling a second copy of the line would only make apt complain.
            Presence::Present if is_known => Ok(Vec::new()),
            Presence::Present if edits.is_empty() => Ok(vec![self.addition(context, root, source, address)?]),
            _ => Ok(edits),
        }
    }

    fn addition(&self, context: &Context, root: &Root, source: &str, address: &str) -> Result<Edit> {
        let words = address.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
        let name = self.filename.clone().unwrap_or_else(|| words.collect::<Vec<_>>().join("_")) + ".list";
        let path =
            if name.contains('/') { context.environment.path(name) } else { root.path(FOLDER).join(name).into() };
        let file = TextFile::read(&path)?;
        let (before, text) = (file.exists().then(|| file.text().to_owned()), file.text());
        let after = match text.lines().any(|line| source_in(line).as_deref() == Some(source)) {
            true => text.into(),
            false => format!("{text}{}{source}\n", if text.is_empty() || text.ends_with('\n') { "" } else { "\n" }),
        };
        Ok(Edit { path, before, after: Some(after), attributes: with_mode(self.mode.clone()) })
    }
}

/// Without its comment, and with single spaces.
fn source_in(line: &str) -> Option<String> {
    let words: Vec<_> = line.trim_start_matches('\u{feff}').split('#').next()?.split_whitespace().collect();
    matches!(words[..], ["deb" | "deb-src", ..]).then(|| words.join(" "))
}

/// Drops the source's line, or enables it where it is commented out.
fn revise<'a>(line: &'a str, source: &str, state: Presence) -> Option<&'a str> {
    let is_it = |line: &&str| source_in(line).as_deref() == Some(source);
    match state {
        Presence::Absent => Some(line).filter(|line| !is_it(line)),
        Presence::Present => line.trim_start().strip_prefix('#').map(str::trim_start).filter(is_it).or(Some(line)),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::scratch_system;

    #[test]
    fn a_line_is_added_enabled_and_removed() {
        let mut scratch = scratch_system::new();
        let (repo, file) =
            ("deb  [arch=amd64 a=b] https://me:pw@a.test/x-y z main # why", "etc/apt/sources.list.d/a_test_x_y.list");
        scratch.converge("apt_repository", json!({"repo": repo, "update_cache": false, "mode": "0600"}));
        assert_eq!(
            (&*scratch.read(file), scratch.mode(file)),
            ("deb [arch=amd64 a=b] https://me:pw@a.test/x-y z main\n", 0o600)
        );
        scratch.converge("apt_repository", json!({"repo": repo, "update_cache": false, "state": "absent"}));
        assert!(!scratch.path(file).exists());

        scratch.write(
            file,
            "#mine\r\n# deb https://ppa.launchpadcontent.net/a/ppa/ubuntu z main\r\n#  deb file:/a  ./ # why",
        );
        scratch.converge("apt_repository", json!({"repo": "deb file:/a ./", "update_cache": false}));
        assert!(
            !scratch.succeed("apt_repository", json!({"repo": "ppa:a", "codename": "z", "state": "absent"})).changed
        );
        assert!(
            scratch.read(file).starts_with("#mine\r\n# deb")
                && scratch.read(file).ends_with("\r\ndeb file:/a  ./ # why")
        );
        assert_eq!(scratch.fail("apt_repository", json!({"repo": "rpm x"})), "Invalid repository string: rpm x");
    }

    #[test]
    fn a_source_that_cannot_be_read_is_taken_out_again() {
        let scratch = scratch_system::new();
        let repo = format!("deb file:{} ./", scratch.path("nowhere").display());
        let message =
            scratch.fail("apt_repository", json!({"repo": repo, "filename": "new", "update_cache_retries": 1}));
        assert!(message.starts_with("Failed to update apt cache after 1 retries: "), "{message}");
        assert!(!scratch.path("etc/apt/sources.list.d/new.list").exists());
    }

    #[test]
    fn a_file_that_is_put_back_is_as_private_as_it_was() {
        let (mut scratch, file) = (scratch_system::new(), "etc/apt/sources.list.d/a.list");
        scratch.stand_in("apt-get", "exit 100");
        scratch.write(file, "deb file:/a ./\n");
        scratch.set_mode(file, 0o600);
        scratch.fail("apt_repository", json!({"repo": "deb file:/a ./", "state": "absent", "update_cache_retries": 1}));
        assert_eq!((&*scratch.read(file), scratch.mode(file)), ("deb file:/a ./\n", 0o600));
    }
}
