//! A user's own SSH key pair.

use std::fs;
use std::path::Path;

use crate::modules::framework::{Context, Explain, Failure, HostPath, Result, parameters};
use crate::modules::host::accounts::User;
use crate::modules::host::diff::Changes;
use crate::modules::host::draft::{self, Safeguards};
use crate::modules::host::paths;
use crate::modules::system::ssh::{owned_by, refuse_planted_link};
use crate::modules::system::words;
use crate::wire::Outcome;

parameters! {
    pub struct KeyOptions {
        /// Whether to make an SSH key pair for the user. An existing one stays, unless `force` is set.
        generate_ssh_key: Option<bool>,
        /// The key's type, as `ssh-keygen` names it.
        ssh_key_type: String = "rsa",
        /// The key's size, or 0 for `ssh-keygen`'s own choice.
        ssh_key_bits: i64 = "0",
        /// The private key's file, from the home folder if relative. The default is `.ssh/id_TYPE`.
        ssh_key_file: Option<HostPath>,
        /// The key's comment. The default is `ansible-generated on HOSTNAME`.
        ssh_key_comment: Option<String>,
        /// The private key's passphrase.
        ssh_key_passphrase: Option<String>,
    }
}

impl KeyOptions {
    /// Makes the pair if need be, and adds its description to the outcome.
    pub fn ensure(&self, context: &Context, user: &User, force: bool, outcome: &mut Outcome) -> Result<Changes> {
        let name = self.ssh_key_file.as_ref().map_or(format!(".ssh/id_{}", self.ssh_key_type), HostPath::to_string);
        let private = HostPath::from(Path::new(&user.home).join(&name));
        let public = context.environment.path(format!("{private}.pub"));
        [&private.folder(), &private, &public].into_iter().try_for_each(refuse_planted_link)?;
        let existing = [("private", &private), ("public", &public)].into_iter().find(|(_, path)| path.exists());
        let mut changes = Changes::default();
        match existing {
            Some((half, path)) if force => context.warn(format!("Overwriting existing ssh key {half} file \"{path}\"")),
            Some((half, path)) => context.warn(format!(
                "Found existing ssh key {half} file \"{path}\", no force, so skipping ssh-keygen generation"
            )),
            None => {}
        }
        if existing.is_none() || force {
            changes.record("ssh_key", existing.map_or("absent", |_| "present"), "generated");
            if !context.check {
                if name.starts_with(|c| c != '/') && !Path::new(&user.home).exists() {
                    return Err(Failure::new(format!("User {} home directory does not exist", user.name)));
                }
                self.generate(context, user, &private, &public)?;
            }
        }
        let listed =
            private.exists().then(|| context.tool("ssh-keygen")?.arg("-lf").arg(&*private).run()).transpose()?;
        let fingerprint = listed.map(|output| if output.code == 0 { output.stdout } else { output.stderr });
        outcome.set("ssh_fingerprint", fingerprint.unwrap_or_default().trim());
        outcome.set("ssh_key_file", &private);
        outcome.set("ssh_public_key", fs::read_to_string(&public).ok().as_deref().map(str::trim));
        Ok(changes)
    }

    /// The pair is made where the user cannot interfere, and replaces an old one only once it is whole.
    fn generate(&self, context: &Context, user: &User, private: &HostPath, public: &HostPath) -> Result<()> {
        let host = rustix::system::uname();
        let default_comment = || format!("ansible-generated on {}", host.nodename().to_string_lossy());
        let comment = self.ssh_key_comment.clone().unwrap_or_else(default_comment);
        let passphrase = self.ssh_key_passphrase.as_deref().unwrap_or_default();
        words::one_line("ssh_key_comment", &comment)?;
        words::one_line("ssh_key_passphrase", passphrase)?;
        let workshop = tempfile::tempdir().could_not("create", private)?;
        // Without a terminal, ssh-keygen reads the passphrase and its repetition from stdin.
        let answers = format!("{passphrase}\n{passphrase}\n");
        let bits = (self.ssh_key_bits > 0).then(|| format!("-b{}", self.ssh_key_bits));
        let keygen = context.tool("ssh-keygen")?.env("SSH_ASKPASS_REQUIRE", "never").stdin(answers.as_bytes());
        let keygen = keygen.args(["-t", &self.ssh_key_type, "-C", &comment]).args(bits);
        keygen.arg("-f").arg(workshop.path().join("key")).succeed()?;
        paths::make_folders(context, &private.folder(), &owned_by(user, "0700"))?;
        for (made, target, mode) in [("key", private, "0600"), ("key.pub", public, "0644")] {
            let content = fs::read(workshop.path().join(made)).could_not("create", target)?;
            draft::write(context, target, &content, &owned_by(user, mode), &Safeguards::default())?;
        }
        Ok(())
    }
}
