//! The passwords of a run: where they come from, and which are tried on a vault.

use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{LazyLock, Mutex};

use indexmap::IndexSet;

use super::Password;
use super::envelope::{DEFAULT_ID, Envelope, is_encrypted};
use crate::data::{Diagnostic, Result, path, warn};
use crate::wire::lock;

/// How many keys can be derived beside the one that is needed, at no cost in time.
static SPARE_CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(0, |cores| cores.get().min(8) - 1));

/// Shows a question and reads the answer without echo.
pub type Prompt<'a> = &'a dyn Fn(&str) -> Result<String>;

/// Where to get passwords. `Settings::vault_sources` fills this in.
#[derive(Clone, Debug, Default)]
pub struct PasswordSources {
    /// Each is `[ID@]FILE` or `[ID@]prompt`.
    pub ids: Vec<String>,
    pub files: Vec<String>,
    pub ask: bool,
    /// The passwords are new, so each is asked for twice.
    pub confirm: bool,
    /// The id of passwords and vaults that name none, if not `default`.
    pub default_id: Option<String>,
    /// Try only the passwords that have a vault's id.
    pub match_ids: bool,
}

/// The vault passwords of this run.
#[derive(Default)]
pub struct Keyring {
    passwords: Vec<Password>,
    default_id: Option<String>,
    match_ids: bool,
    /// The salts of vaults that may be opened soon, in the likely order.
    expected: Mutex<IndexSet<Vec<u8>>>,
}

pub struct Opened<'a> {
    pub plaintext: Vec<u8>,
    /// The id in the vault's header, which need not be the password's.
    pub id: String,
    pub password: &'a Password,
}

impl From<Password> for Keyring {
    fn from(password: Password) -> Keyring {
        Keyring { passwords: vec![password], ..Keyring::default() }
    }
}

impl Keyring {
    /// A source that fails is only a warning, as long as another gives a password.
    pub fn collect(sources: &PasswordSources, prompt: Prompt) -> Result<Keyring> {
        let mut keyring =
            Keyring { default_id: sources.default_id.clone(), match_ids: sources.match_ids, ..Keyring::default() };
        let default_id = keyring.default_id().to_owned();
        let labelled = sources.ids.iter().map(|source| source.split_once('@').unwrap_or(("", source)));
        let mut failures = Vec::new();
        for (id, source) in labelled.chain(sources.files.iter().map(|file| (default_id.as_str(), file.as_str()))) {
            let name = if id.is_empty() { &default_id } else { id };
            let secret = if source == "prompt" {
                Ok(ask(&format!(" ({name})"), sources.confirm, prompt)?)
            } else {
                let file = path::absolute(source);
                let stage =
                    if file.exists() { "in vault password file loading" } else { "getting vault password file" };
                keyring.read_secret(&file, id).map_err(|error| error.context(format!("Error {stage} ({name})")))
            };
            match secret {
                Ok(secret) => keyring.passwords.push(Password::new(name, secret)),
                Err(failure) => failures.push(failure),
            }
        }
        if sources.ask {
            keyring.passwords.push(Password::new(default_id, ask("", sources.confirm, prompt)?));
        }
        let fatal = failures.pop_if(|_| keyring.passwords.is_empty());
        failures.into_iter().for_each(warn);
        fatal.map_or(Ok(keyring), Err)
    }

    pub fn passwords(&self) -> &[Password] {
        &self.passwords
    }

    /// Notes content that may be decrypted soon, if it is a vault.
    pub fn expect(&self, content: &[u8]) {
        if !self.passwords.is_empty()
            && let Ok(envelope) = Envelope::parse(content)
        {
            lock(&self.expected).insert(envelope.salt);
        }
    }

    /// Deriving a key is slow, so those of the vaults that are expected next are derived at the same time.
    fn open(&self, password: &Password, envelope: &Envelope) -> Option<Vec<u8>> {
        if !password.has_keys(&envelope.salt) {
            let expected = lock(&self.expected);
            let later = expected.get_index_of(&envelope.salt).map_or(expected.len(), |at| at + 1);
            let next = expected[later..].iter().take(*SPARE_CORES).filter(|salt| !password.has_keys(salt));
            password.prepare(&envelope.salt, &next.cloned().collect::<Vec<_>>());
        }
        password.open(envelope)
    }

    pub fn decrypt(&self, vault: &[u8]) -> Result<Opened<'_>> {
        let envelope = Envelope::parse(vault)?;
        if self.passwords.is_empty() {
            return Err(Diagnostic::new("Attempting to decrypt but no vault secrets found.")
                .help("pass --ask-vault-pass, --vault-password-file or --vault-id"));
        }
        let id = envelope.id.as_deref().unwrap_or(self.default_id());
        let (named, others): (Vec<_>, Vec<_>) = self.passwords.iter().partition(|password| password.id() == id);
        named
            .into_iter()
            .chain(others.into_iter().filter(|_| !self.match_ids))
            .find_map(|password| Some(Opened { plaintext: self.open(password, &envelope)?, id: id.into(), password }))
            .ok_or_else(|| Diagnostic::new("Decryption failed (no vault secrets were found that could decrypt)."))
    }

    fn default_id(&self) -> &str {
        self.default_id.as_deref().unwrap_or(DEFAULT_ID)
    }

    /// An executable file is run. Any other is read, and may be a vault that an earlier password opens.
    fn read_secret(&self, file: &Path, id: &str) -> Result<Vec<u8>> {
        let shown = file.display();
        let metadata =
            file.metadata().map_err(|_| Diagnostic::new(format!("The vault password file {shown} was not found")))?;
        if metadata.is_dir() {
            return Err(Diagnostic::new(format!("The vault password file provided '{shown}' can not be a directory")));
        }
        let secret = if metadata.permissions().mode() & 0o111 != 0 {
            run_script(file, id)?
        } else {
            let content = std::fs::read(file).map_err(|error| Diagnostic::unreadable(file, &error))?;
            let content = content.trim_ascii();
            if is_encrypted(content) { self.decrypt(content)?.plaintext } else { content.into() }
        };
        match trim_line_ends(&secret) {
            [] => Err(Diagnostic::new(format!("Invalid vault password was provided from {shown}: it is empty"))),
            secret => Ok(secret.into()),
        }
    }
}

fn ask(label: &str, confirm: bool, prompt: Prompt) -> Result<Vec<u8>> {
    let answer = prompt(&format!("{} password{label}: ", if confirm { "New vault" } else { "Vault" }))?;
    if answer.trim().is_empty() {
        return Err(Diagnostic::new("Invalid vault password was provided"));
    }
    if confirm && prompt(&format!("Confirm new vault password{label}: "))?.trim() != answer.trim() {
        return Err(Diagnostic::new("Passwords do not match"));
    }
    Ok(answer.trim_ascii().into())
}

/// A script whose name ends in `-client` is told which id is wanted.
fn run_script(script: &Path, id: &str) -> Result<Vec<u8>> {
    let shown = script.display();
    let is_client = script.file_stem().is_some_and(|stem| stem.as_encoded_bytes().ends_with(b"-client"));
    let mut command = Command::new(script);
    if is_client && !id.is_empty() {
        command.args(["--vault-id", id]);
    }
    let output = command.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output().map_err(|error| {
        Diagnostic::new(format!("Problem running vault password script {shown}: {error}"))
            .help("if this is not a script, remove the executable bit from the file")
    })?;
    match output.status.code() {
        Some(0) => Ok(output.stdout),
        Some(2) if is_client => Err(Diagnostic::new(format!(
            "Vault password client script {shown} did not find a secret for vault-id={id}"
        ))),
        _ => Err(Diagnostic::new(format!("Vault password script {shown} returned non-zero ({})", output.status))),
    }
}

fn trim_line_ends(mut bytes: &[u8]) -> &[u8] {
    while let [b'\r' | b'\n', rest @ ..] | [rest @ .., b'\r' | b'\n'] = bytes {
        bytes = rest;
    }
    bytes
}
