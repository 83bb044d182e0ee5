//! Which passwords open a vault, and which one makes a new one.

use clap::Args;

use crate::cli::exit::Failure;
use crate::cli::options::VaultOptions;
use crate::data::vault::{self, Keyring, Password, PasswordSources};
use crate::data::{Diagnostic, Result};
use crate::report::ask_password;
use crate::settings::Settings;

#[derive(Args)]
pub struct EncryptOptions {
    /// The id of the password to encrypt with, when there are several
    #[arg(long = "encrypt-vault-id", value_name = "ID", help_heading = "Vault")]
    encrypt_id: Option<String>,
    #[command(flatten)]
    pub vault: VaultOptions,
}

#[derive(Args)]
pub struct NewPassword {
    /// A file or script that gives the new password
    #[arg(long, value_name = "FILE")]
    new_vault_password_file: Option<String>,
    /// The new password's source, as [ID@]FILE or [ID@]prompt
    #[arg(long, value_name = "ID", conflicts_with = "new_vault_password_file")]
    new_vault_id: Option<String>,
}

/// Encrypts with one password.
pub struct Sealer {
    password: Password,
    salt: Option<String>,
}

impl Sealer {
    pub fn new(password: &Password, id: &str, settings: &Settings) -> Sealer {
        Sealer { password: password.renamed(id), salt: settings.vault_encrypt_salt.clone() }
    }

    pub fn seal(&self, plaintext: &[u8]) -> Result<String> {
        if vault::is_encrypted(plaintext) {
            return Err(Diagnostic::new("input is already encrypted"));
        }
        Ok(self.password.encrypt(plaintext, self.salt.as_deref().map(str::as_bytes)))
    }
}

pub fn keyring(options: &VaultOptions, settings: &Settings) -> Result<Keyring, Failure> {
    collect(options.sources(settings))
}

impl EncryptOptions {
    pub fn sealer(&self, settings: &Settings) -> Result<Sealer, Failure> {
        let keyring = collect(PasswordSources { confirm: true, ..self.vault.sources(settings) })?;
        choose(&keyring, self.wanted_id(settings), settings)
    }

    fn wanted_id<'a>(&'a self, settings: &'a Settings) -> Option<&'a str> {
        self.encrypt_id.as_deref().or(settings.vault_encrypt_identity.as_deref())
    }
}

impl NewPassword {
    /// The passwords in the settings open the old vault, so one of them is the new one only if its id is asked for.
    pub fn sealer(self, options: &EncryptOptions, settings: &Settings) -> Result<Sealer, Failure> {
        let is_given = self.new_vault_id.is_some() || self.new_vault_password_file.is_some();
        let wanted = if is_given { options.encrypt_id.as_deref() } else { options.wanted_id(settings) };
        let mut sources = PasswordSources { confirm: true, ask: false, ..settings.vault_sources(&[], &[], false) };
        if is_given || wanted.is_none() {
            sources.ids = self.new_vault_id.into_iter().collect();
            sources.files = self.new_vault_password_file.into_iter().collect();
        }
        choose(&collect(sources)?, wanted, settings)
    }
}

/// Asks when there is no other source.
fn collect(mut sources: PasswordSources) -> Result<Keyring, Failure> {
    let mut labels = sources.ids.iter().filter_map(|source| Some(source.split_once('@')?.0));
    if let Some(id) = labels.find(|id| id.contains([';', '\n'])) {
        return Err(Failure::usage(format!(
            "'{id}' is not a valid vault id. The character ';' is not allowed in vault ids"
        )));
    }
    sources.ask |= sources.ids.is_empty() && sources.files.is_empty();
    Ok(Keyring::collect(&sources, &ask_password)?)
}

fn choose(keyring: &Keyring, wanted: Option<&str>, settings: &Settings) -> Result<Sealer, Failure> {
    let ids = keyring.passwords().iter().map(Password::id).collect::<Vec<_>>().join(",");
    let password = match (wanted, keyring.passwords()) {
        (None, [only]) => only,
        (None, _) => {
            let advice = "Specify the vault-id to encrypt with --encrypt-vault-id";
            return Err(Failure::usage(format!("The vault-ids {ids} are available to encrypt. {advice}")));
        }
        (Some(id), passwords) => passwords.iter().find(|password| password.id() == id).ok_or_else(|| {
            Diagnostic::new(format!("Did not find a match for --encrypt-vault-id={id} in the known vault-ids {ids}"))
        })?,
    };
    Ok(Sealer::new(password, password.id(), settings))
}
