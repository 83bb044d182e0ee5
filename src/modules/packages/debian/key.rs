//! `apt_key`.

use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Process, Result, at_most_one, parameters,
};
use crate::modules::host::root::Root;
use crate::modules::network::http;
use crate::modules::packages::openpgp::{self, Key};
use crate::modules::packages::{Presence, invoke::operand};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "apt_key",
        Effects::Unknown,
        "Adds or removes a key that apt trusts, with `apt-key`.",
    ),
    run,
};

pub const TRUSTED_FOLDER: &str = "/etc/apt/trusted.gpg.d";

parameters! {
    struct Args {
        /// The key's id or fingerprint. With it, a key that is there already is not downloaded.
        id: Option<String>,
        /// Whether the key should be there.
        state: Presence = "present",
        /// Where to download the key.
        url: Option<String>,
        /// The key itself, armored.
        data: Option<String>,
        /// A file on the host with the key.
        file: Option<HostPath>,
        /// A server to ask for the key with this `id`.
        keyserver: Option<String>,
        /// The keyring to use, instead of all of apt's.
        keyring: Option<HostPath>,
        /// Whether the certificate of `url`'s server is checked.
        validate_certs: bool = "true",
    }
}

/// The keys that apt trusts for every source.
pub fn trusted(root: &Root) -> Vec<Key> {
    let parts = root.list(TRUSTED_FOLDER).into_iter().filter(|name| name.ends_with(".gpg") || name.ends_with(".asc"));
    let files = ["/etc/apt/trusted.gpg".into()].into_iter().chain(parts.map(|name| format!("{TRUSTED_FOLDER}/{name}")));
    files.flat_map(|path: String| openpgp::keys(&std::fs::read(root.path(&path)).unwrap_or_default())).collect()
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let sources = [
        ("data", args.data.is_some()),
        ("file", args.file.is_some()),
        ("keyserver", args.keyserver.is_some()),
        ("url", args.url.is_some()),
    ];
    at_most_one(&sources)?;
    let (written, content) = args.identify(context)?;
    let name = openpgp::key_name(&written).ok_or_else(|| Failure::new("Invalid key_id").with("id", &*written))?;
    let ending = |length: usize| &name[name.len().saturating_sub(length)..];
    let ids =
        |keys: &[Key]| Vec::from_iter(keys.iter().map(|key| key.id[key.id.len() - ending(16).len()..].to_owned()));
    let is_settled = |keys: &[Key]| keys.iter().any(|key| key.is_named(&name)) == (args.state == Presence::Present);

    let before = args.keys(context);
    let outcome = Outcome::new(!is_settled(&before)).with("id", written).with("key_id", &*name);
    let outcome = outcome.with("short_id", ending(8)).with("fp", ending(16)).with("before", ids(&before));
    if !outcome.changed || context.check {
        return Ok(outcome);
    }
    let failure = match args.state {
        Presence::Present => args.add(context, &name, content).map(|()| "failed to add the key")?,
        Presence::Absent => args.apt_key(context)?.args(["del", &name]).succeed().map(|_| "the key was not removed")?,
    };
    let after = args.keys(context);
    let outcome = outcome.with("after", ids(&after));
    if is_settled(&after) {
        return Ok(outcome);
    }
    Err(outcome.fail(format!(
        "apt-key did not return an error, but {failure} (check that the id is correct and *not* a subkey)"
    )))
}

impl Args {
    /// The key's id, and the key itself if it took that to find out.
    fn identify(&self, context: &Context) -> Result<(String, Option<Vec<u8>>)> {
        match self.id.as_ref().filter(|id| !id.is_empty()) {
            Some(id) => Ok((id.clone(), None)),
            None if self.keyserver.is_some() => Err(Failure::new("Missing key_id, required with keyserver.")),
            None => {
                let content = self.content(context)?;
                let first = openpgp::keys(&content).into_iter().min_by_key(Key::has_expired);
                Ok((
                    first.ok_or_else(|| Failure::new("Unable to extract key: it is not a public key"))?.id,
                    Some(content),
                ))
            }
        }
    }

    fn content(&self, context: &Context) -> Result<Vec<u8>> {
        match (&self.file, &self.data, &self.url) {
            (Some(file), ..) => std::fs::read(file).could_not("read", file),
            (_, Some(data), _) => Ok(data.clone().into()),
            (.., Some(url)) => http::read(context, url, self.validate_certs),
            _ => Err(Failure::new("one of the following is required: data, file, keyserver, url")),
        }
    }

    /// A key that has expired needs adding again, since its owner may have renewed it.
    fn keys(&self, context: &Context) -> Vec<Key> {
        let mut keys = match &self.keyring {
            Some(keyring) => openpgp::keys(&std::fs::read(keyring).unwrap_or_default()),
            None => trusted(&super::super::root(context)),
        };
        keys.retain(|key| self.state == Presence::Absent || !key.has_expired());
        keys
    }

    fn apt_key<'a>(&self, context: &Context<'a>) -> Result<Process<'a>> {
        let advise = |failure| Failure::new(format!("{failure}. Where apt has dropped it, use deb822_repository."));
        let keyring =
            self.keyring.iter().flat_map(|keyring| ["--keyring".into(), crate::modules::host::paths::real(keyring)]);
        Ok(context.tool("apt-key").map_err(advise)?.args(keyring))
    }

    fn add(&self, context: &Context, name: &str, content: Option<Vec<u8>>) -> Result<()> {
        let Some(server) = &self.keyserver else {
            let content = content.map_or_else(|| self.content(context), Ok)?;
            // Checked first, so that a key which nobody asked for is never trusted.
            if !openpgp::keys(&content).iter().any(|key| key.is_named(name)) {
                return Err(Failure::new(format!("The key that was given does not have the id {name}")));
            }
            return self.apt_key(context)?.args(["add", "-"]).stdin(&content).succeed().map(drop);
        };
        let proxy = ["HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy"]
            .into_iter()
            .filter_map(|it| context.environment.get(it));
        let proxy =
            proxy.filter(|it| !it.is_empty()).map(|proxy| format!("--keyserver-options=http-proxy={proxy}")).next();
        // Key servers are often busy.
        let mut tries_left = 5;
        loop {
            let receive =
                self.apt_key(context)?.args(["adv", "--no-tty", "--keyserver", operand("keyserver", server)?]);
            let output = receive.args(&proxy).args(["--recv", name]).run()?;
            tries_left -= 1;
            match (output.code, tries_left) {
                (0, _) => return Ok(()),
                (_, 0) => return Err(output.failure(format!("Error fetching key {name} from keyserver: {server}"))),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::scratch_system;
    use crate::modules::packages::openpgp::samples::{EXPIRED, FINGERPRINT, KEY};

    #[test]
    fn the_keyrings_say_what_would_change() {
        let mut scratch = scratch_system::new();
        scratch.write("etc/apt/trusted.gpg.d/both.asc", [KEY, EXPIRED].concat());
        let message = scratch.fail("apt_key", json!({"id": "0123456789ABCDEF", "data": KEY}));
        assert_eq!(message, "The key that was given does not have the id 0123456789ABCDEF");
        scratch.check = true;
        let cases = [
            (json!({"data": KEY}), false),
            (json!({"id": FINGERPRINT, "url": "file:///not/read"}), false),
            (json!({"id": &FINGERPRINT[32..], "state": "absent"}), true),
            (json!({"data": KEY, "keyring": "other.gpg"}), true),
            (json!({"data": EXPIRED}), true),
        ];
        for (args, expected) in cases {
            assert_eq!(scratch.succeed("apt_key", args.clone()).changed, expected, "{args}");
        }
    }
}
