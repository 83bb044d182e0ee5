//! `deb`: installing packages from files.

use std::cmp::Ordering;
use std::path::PathBuf;

use super::policy_rc::PolicyRc;
use super::{Apt, State};
use crate::modules::framework::{Explain, Failure, Result};
use crate::modules::host::{paths, upload::Upload};
use crate::modules::network::http;
use crate::modules::packages::debian::{self, field, status::Status, version};
use crate::modules::packages::invoke::{chosen, when_unlocked};
use crate::wire::Outcome;

struct Archive {
    path: PathBuf,
    name: String,
    version: String,
    has_relations: bool,
}

impl Apt<'_> {
    pub(super) fn install_archives(&self, deb: &str) -> Result<Outcome> {
        if self.args.state != State::Present {
            return Err(Failure::new("deb only supports state=present"));
        }
        let (context, environment) = (self.context, &self.context.environment);
        let download = deb.contains("://").then(|| http::download(context, deb, "package.deb", true)).transpose()?;
        let files = match &download {
            Some((path, _)) => vec![paths::real(path)],
            None => deb.split(',').map(|path| paths::real(&environment.path(environment.expand(path)))).collect(),
        };
        let (status, mut lacking) = (Status::read(&self.root)?, Vec::new());
        for file in files {
            let archive = self.examine(file)?;
            let installed = status.find(&archive.name).filter(|package| package.is_installed());
            match installed.map(|package| version::compare(&package.version, &archive.version)) {
                Some(Ordering::Equal) => {}
                Some(Ordering::Greater) if !self.args.force && !self.args.allow_downgrade => {
                    return Err(Failure::new("A later version is already installed"));
                }
                _ => lacking.push(archive),
            }
        }
        if lacking.is_empty() {
            return Ok(Outcome::default().with("stdout", "").with("stderr", ""));
        }
        let earlier = self.install_dependencies(&status, &lacking)?;
        self.unpack(&lacking, earlier)
    }

    fn examine(&self, path: PathBuf) -> Result<Archive> {
        let control = debian::tool(self.context, "dpkg-deb")?.arg("--field").arg(&path).succeed();
        let control = control.map_err(|failure| Failure::new(format!("Unable to install package: {failure}")))?.stdout;
        let [name, architecture, version] =
            ["Package", "Architecture", "Version"].map(|it| field(&control, it).unwrap_or_default());
        let has_relations = ["Depends", "Pre-Depends", "Recommends"].iter().any(|it| field(&control, it).is_some());
        Ok(Archive { path, name: format!("{name}:{architecture}"), version: version.into(), has_relations })
    }

    /// apt finds them but does not install the archives, since it would bring what those recommend unasked.
    fn install_dependencies(&self, status: &Status, archives: &[Archive]) -> Result<Outcome> {
        if !archives.iter().any(|archive| archive.has_relations) {
            return Ok(Outcome::default());
        }
        let recommends = chosen(&[("--no-install-recommends", self.args.install_recommends != Some(true))]);
        let mut rehearsal =
            self.acquirer()?.args(recommends).args(["--simulate", "--allow-downgrades", "install", "--"]);
        // apt takes a file for a package only by its extension.
        let links = Upload::prepare("archive")?;
        for (number, archive) in archives.iter().enumerate() {
            let link = links.path().with_extension(format!("{number}.deb"));
            std::os::unix::fs::symlink(&archive.path, &link).could_not("make", link.display())?;
            rehearsal = rehearsal.arg(link);
        }
        let output = rehearsal.run()?;
        if output.code != 0 && !self.args.force {
            let (_, unmet) = output.stdout.split_once("unmet dependencies:").unwrap_or_default();
            return Err(output.failure(format!("Dependency is not satisfiable: {}\n{}", unmet.trim(), output.stderr)));
        }
        let mut needed: Vec<_> = output.stdout.lines().filter_map(rehearsed_installation).collect();
        needed.retain(|(name, _)| archives.iter().all(|archive| status.plain(&archive.name) != *name));
        let outcome =
            self.install("install", &Vec::from_iter(needed.iter().map(|(name, version)| format!("{name}={version}"))))?;
        let new =
            needed.iter().map(|(name, _)| *name).filter(|name| !status.find(name).is_some_and(|it| it.is_unpacked()));
        self.mark("auto", &Vec::from_iter(new))?;
        Ok(outcome)
    }

    fn unpack(&self, archives: &[Archive], earlier: Outcome) -> Result<Outcome> {
        let flags = chosen(&[("--simulate", self.context.check), ("--force-all", self.args.force)]);
        let dpkg = || {
            let dpkg = debian::tool(self.context, "dpkg")?.args(self.dpkg_options()).args(&flags);
            Ok(dpkg.arg("-i").args(archives.iter().map(|archive| &archive.path)))
        };
        let _policy = PolicyRc::impose(self)?;
        let mut output = when_unlocked(self.context, self.args.lock_timeout, dpkg)?;
        for (name, text) in [("stdout", &mut output.stdout), ("stderr", &mut output.stderr)] {
            text.insert_str(0, earlier.fields.get(name).and_then(|it| it.as_str()).unwrap_or_default());
        }
        // A rehearsal cannot see the dependencies that were only rehearsed.
        if output.code != 0 && !(self.context.check && earlier.changed) {
            return Err(output.failure(format!("{} failed", dpkg()?.line())));
        }
        Ok(self.report(true, output))
    }
}

/// The name and new version in `Inst name [old] (new origin [architecture])`.
fn rehearsed_installation(line: &str) -> Option<(&str, &str)> {
    let (name, rest) = line.strip_prefix("Inst ")?.split_once(' ')?;
    Some((name, rest.split_once('(')?.1.split(' ').next()?))
}
