//! `deb822_repository`.

use serde_json::Value as Json;

use crate::modules::framework::{
    Context, Declaration, Effects, Failure, HostPath, Module, Result, at_most_one, choices, parameters,
};
use crate::modules::host::root::Root;
use crate::modules::network::http;
use crate::modules::packages::configuration::with_mode;
use crate::modules::packages::{Presence, openpgp};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "deb822_repository",
        Effects::Unknown,
        "Adds or removes an apt source in a `.sources` file.",
    ),
    run,
};

choices! {
    enum Kind { Binary = "deb", Source = "deb-src" }
}

parameters! {
    #[expect(dead_code, reason = "install_python_debian is about Python")]
    struct Args {
        /// The source's name, which its files are named after.
        name: String,
        /// Whether the source should be there.
        state: Presence = "present",
        /// The kinds of package to take from it.
        types: Vec<Kind> = "deb",
        /// Its addresses.
        uris: Option<Vec<String>>,
        /// The releases, or with a final slash the folder of a flat repository.
        suites: Option<Vec<String>>,
        /// The parts of each release, such as `main`.
        components: Option<Vec<String>>,
        /// Its key: a URL to save in `/etc/apt/keyrings`, a path on the host, an armored key or fingerprints.
        signed_by: Option<String>,
        /// Whether apt uses the source.
        enabled: Option<bool>,
        /// The architectures to take from it.
        architectures: Option<Vec<String>>,
        /// The languages of the descriptions to download.
        languages: Option<Vec<String>>,
        /// The kinds of list to download.
        targets: Option<Vec<String>>,
        /// The only packages to take from it.
        include: Option<Vec<String>>,
        /// Packages not to take from it.
        exclude: Option<Vec<String>>,
        /// Whether it is trusted whatever its signature.
        trusted: Option<bool>,
        /// Whether it may be unsigned.
        allow_insecure: Option<bool>,
        /// Whether it may be signed with a weak algorithm.
        allow_weak: Option<bool>,
        /// Whether it may stop being signed.
        allow_downgrade_to_insecure: Option<bool>,
        /// Whether lists are downloaded by their checksum.
        by_hash: Option<bool>,
        /// Whether lists are updated by their differences.
        pdiffs: Option<bool>,
        /// Whether the release's date is checked.
        check_date: Option<bool>,
        /// Whether a release that has run out is refused.
        check_valid_until: Option<bool>,
        /// How many seconds in the future the release's date may be.
        date_max_future: Option<i64>,
        /// Where the `InRelease` file is, from its usual place.
        inrelease_path: Option<String>,
        /// The permissions of the `.sources` file.
        mode: Json = "0644",
        /// Whether the module may install what it needs itself. It needs nothing.
        install_python_debian: bool = "false",
    }
}

/// Where a source's files are.
struct Files {
    root: Root,
    stem: String,
}

impl Files {
    fn of(root: Root, name: &str) -> Result<Files> {
        // Older releases of Ansible named the files more strictly, and what they wrote is kept up.
        let words = name.split(|c: char| c == '_' || c.is_whitespace()).filter(|word| !word.is_empty());
        let strict = words
            .collect::<Vec<_>>()
            .join("-")
            .to_lowercase()
            .replace(|c: char| c != '-' && !c.is_ascii_alphanumeric(), "");
        let files = Files { root, stem: strict };
        match files.source().exists() {
            true => Ok(files),
            false if name.is_empty() || name.contains('/') => {
                Err(Failure::new(format!("'{name}' cannot be the name of a file")))
            }
            false => Ok(Files { stem: name.replace(' ', "-"), ..files }),
        }
    }

    fn source(&self) -> HostPath {
        self.root.path(&format!("/etc/apt/sources.list.d/{}.sources", self.stem)).into()
    }

    fn key(&self, extension: &str) -> HostPath {
        self.root.path(&format!("/etc/apt/keyrings/{}.{extension}", self.stem)).into()
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let mut args: Args = context.arguments()?;
    at_most_one(&[("exclude", args.exclude.is_some()), ("include", args.include.is_some())])?;
    let files = Files::of(super::super::root(context), &args.name)?;
    let mut outcome = Outcome::default().with("dest", &files.source());
    if args.state == Presence::Absent {
        for path in [files.source(), files.key("asc"), files.key("gpg")] {
            outcome.settle(context, &path, None, &with_mode(None))?;
        }
        return Ok(outcome.with("repo", Json::Null).with("key_filename", &files.key("gpg")));
    }
    if let Some(url) = args.signed_by.as_deref().filter(|it| it.contains("://") && !openpgp::is_armored(it.as_bytes()))
    {
        let key = http::read(context, url, true)?;
        if openpgp::keys(&key).is_empty() {
            return Err(Failure::new(format!("Not a public key: {}", http::without_login(url))));
        }
        let path = files.key(if openpgp::is_armored(&key) { "asc" } else { "gpg" });
        outcome.settle(context, &path, Some(&key), &with_mode(Json::from("0644")))?;
        args.signed_by = Some(path.to_string());
    }
    let text = args.paragraph();
    outcome.settle(context, &files.source(), Some(text.as_bytes()), &with_mode(args.mode))?;
    Ok(outcome
        .describing(context, &files.source())
        .with("repo", text)
        .with("key_filename", args.signed_by.filter(|key| key.starts_with('/'))))
}

impl Args {
    /// In Ansible's order and spelling, so that its files count as up to date.
    fn paragraph(&self) -> String {
        let flag = |value: Option<bool>| value.map(|on| if on { "yes" } else { "no" }.to_owned());
        let list = |value: &Option<Vec<String>>| value.as_ref().map(|items| items.join(" "));
        let fields = [
            ("Allow-Downgrade-To-Insecure", flag(self.allow_downgrade_to_insecure)),
            ("Allow-Insecure", flag(self.allow_insecure)),
            ("Allow-Weak", flag(self.allow_weak)),
            ("Architectures", list(&self.architectures)),
            ("By-Hash", flag(self.by_hash)),
            ("Check-Date", flag(self.check_date)),
            ("Check-Valid-Until", flag(self.check_valid_until)),
            ("Components", list(&self.components)),
            ("Date-Max-Future", self.date_max_future.map(|seconds| seconds.to_string())),
            ("Enabled", flag(self.enabled)),
            ("Exclude", list(&self.exclude)),
            ("Include", list(&self.include)),
            ("Inrelease-Path", self.inrelease_path.clone()),
            ("Languages", list(&self.languages)),
            ("X-Repolib-Name", Some(self.name.clone())),
            ("Pdiffs", flag(self.pdiffs)),
            ("Signed-By", self.signed_by.clone()),
            ("Suites", list(&self.suites)),
            ("Targets", list(&self.targets)),
            ("Trusted", flag(self.trusted)),
            ("Types", list(&Some(self.types.iter().map(Kind::to_string).collect()))),
            ("URIs", list(&self.uris)),
        ];
        fields.into_iter().filter_map(|(name, value)| Some(format!("{name}:{}\n", fold(&value?)))).collect()
    }
}

/// What follows a field's colon. Further lines are indented, and an empty one is a dot.
fn fold(value: &str) -> String {
    if !value.contains('\n') {
        return if value.is_empty() { String::new() } else { format!(" {value}") };
    }
    value
        .trim()
        .lines()
        .map(str::trim)
        .map(|line| format!("\n    {}", if line.is_empty() { "." } else { line }))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::scratch_system;
    use crate::modules::network::test_server::{Server, reply};
    use crate::modules::packages::openpgp::samples::KEY;

    #[test]
    fn a_source_and_its_key_come_and_go() {
        let (mut scratch, server) = (scratch_system::new(), Server::start(|_| reply(200, &[], KEY)));
        let args = json!({"name": "My App", "uris": "file:/a", "suites": ["x", "y"], "enabled": false, "signed_by": server.url("/")});
        scratch.converge("deb822_repository", args);
        let key = scratch.path("etc/apt/keyrings/My-App.asc");
        let expected = format!(
            "Enabled: no\nX-Repolib-Name: My App\nSigned-By: {}\nSuites: x y\nTypes: deb\nURIs: file:/a\n",
            key.display()
        );
        assert_eq!(scratch.read("etc/apt/sources.list.d/My-App.sources"), expected);
        assert_eq!(scratch.read("etc/apt/keyrings/My-App.asc"), KEY);
        scratch.converge("deb822_repository", json!({"name": "My App", "state": "absent"}));
        assert!(!key.exists());

        scratch.write("etc/apt/sources.list.d/my-app.sources", "");
        scratch.converge("deb822_repository", json!({"name": "My App", "signed_by": KEY}));
        assert!(
            scratch
                .read("etc/apt/sources.list.d/my-app.sources")
                .contains("Signed-By:\n    -----BEGIN PGP PUBLIC KEY BLOCK-----\n    .\n")
        );
    }
}
