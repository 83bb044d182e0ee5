//! `rpm_key`.

use crate::modules::framework::{Context, Declaration, Effects, Explain, Failure, Module, Result, parameters};
use crate::modules::host::upload::Upload;
use crate::modules::network::http;
use crate::modules::packages::Presence;
use crate::modules::packages::openpgp::{self, Key};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("rpm_key", Effects::Unknown, "Adds or removes a key that rpm trusts."),
    run,
};

parameters! {
    struct Args {
        /// A URL, a file on the host, or the id or fingerprint of a key that is there already.
        key: String,
        /// Whether the key should be there.
        state: Presence = "present",
        /// Fingerprints that the key and its subkeys must have before it is imported.
        fingerprint: Option<Vec<String>>,
        /// Whether the server's certificate is checked.
        validate_certs: bool = "true",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let (name, content) = args.obtain(context)?;
    let listing = context.tool("rpm")?.args(["--query", "--queryformat", "%{description}\n", "gpg-pubkey"]).run()?;
    let installed = openpgp::keys(listing.stdout.as_bytes());
    // rpm knows a subkey only by its primary key.
    let found = installed.iter().position(|key| key.is_named(&name));
    match (args.state, found.and_then(|found| installed[..=found].iter().rfind(|key| key.is_primary))) {
        (Presence::Present, Some(_)) | (Presence::Absent, None) => return Ok(Outcome::default()),
        (Presence::Present, None) => args.import(
            context,
            &content.ok_or_else(|| Failure::new("When importing a key, a valid file must be given"))?,
        )?,
        (Presence::Absent, Some(_)) if context.check => {}
        (Presence::Absent, Some(key)) => remove(context, key)?,
    }
    Ok(Outcome::new(true))
}

impl Args {
    /// The key's name, and the key itself unless only its name was given.
    fn obtain(&self, context: &Context) -> Result<(String, Option<Vec<u8>>)> {
        let (key, file) = (http::without_login(&self.key), context.environment.path(&*self.key));
        let content = match openpgp::key_name(&self.key) {
            Some(name) => return Ok((name, None)),
            None if key.contains("://") => http::read(context, &self.key, self.validate_certs)?,
            None if file.is_file() => std::fs::read(&file).could_not("read", &file)?,
            None => return Err(Failure::new(format!("Not a valid key {key}"))),
        };
        let first = openpgp::keys(&content).into_iter().next().filter(|_| openpgp::is_armored(&content));
        Ok((first.ok_or_else(|| Failure::new(format!("Not a public key: {key}")))?.id, Some(content)))
    }

    fn import(&self, context: &Context, content: &[u8]) -> Result<()> {
        let offered: Vec<_> = openpgp::keys(content).into_iter().map(|key| key.fingerprint).collect();
        let mut expected = self.fingerprint.iter().flatten().map(|it| it.replace(' ', "").to_uppercase());
        if let Some(missing) = expected.find(|it| !it.is_empty() && !offered.contains(it)) {
            let offered = offered.join(", ");
            return Err(Failure::new(format!(
                "The specified fingerprint, '{missing}', does not match any key fingerprints in '{offered}'"
            )));
        }
        if !context.check {
            // rpm gets the bytes that were checked, not a file that could have changed since.
            let copy = Upload::prepare("key")?;
            std::fs::write(copy.path(), content).could_not("write", copy.path())?;
            context.tool("rpm")?.args(["--import", copy.path().as_str()]).succeed()?;
        }
        Ok(())
    }
}

/// Before rpm 6 a key is a package named after its short id.
fn remove(context: &Context, key: &Key) -> Result<()> {
    let package = format!("gpg-pubkey-{}", key.id[8..].to_lowercase());
    let removal = match context.tool("rpm")?.args(["--query", &package]).run()?.code {
        0 => context.tool("rpm")?.args(["--erase", "--allmatches", &package]),
        _ => context.tool("rpmkeys")?.args(["--delete", &key.fingerprint]),
    };
    removal.succeed().map(drop)
}
