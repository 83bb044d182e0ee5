//! OpenSSH's configuration files. `Host` and `Include` are followed here; anything subtler is left to `ssh -G`.

use std::collections::HashSet;
use std::fs::Metadata;
use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use tokio::process::Command;
use tokio::sync::OnceCell;

use super::account::{ACCOUNT, expand_tilde};
use super::arguments::{CommandLine, quoted};
use super::error::{ConnectError, Result};
use super::file_cache::FileCache;
use super::options::{Options, Setting};
use super::pattern;
use crate::wire::handshake::excerpt;

const MAX_INCLUDE_DEPTH: usize = 16;

#[derive(Default)]
pub struct Config {
    files: FileCache<File>,
    /// What `ssh -G` prints when nothing is configured.
    defaults: OnceCell<HashSet<String>>,
}

struct File {
    settings: Vec<Setting>,
    /// Others could have written it.
    exposed: bool,
}

enum Stop {
    AskOpenSsh,
    Failed(ConnectError),
}

impl From<ConnectError> for Stop {
    fn from(error: ConnectError) -> Self {
        Stop::Failed(error)
    }
}

/// One pass through the files, for one host.
struct Reading<'a> {
    config: &'a Config,
    host: &'a str,
    options: &'a mut Options,
    /// Where relative includes start.
    directory: PathBuf,
}

impl Config {
    /// The command line's options, followed by those that the files add.
    pub async fn resolve(&self, line: &CommandLine) -> Result<Options> {
        let mut parsed = line.parse()?;
        match self.read_plain(&line.host, parsed.config_file.as_deref(), &mut parsed.options) {
            Ok(()) => Ok(parsed.options),
            Err(Stop::Failed(error)) => Err(error),
            Err(Stop::AskOpenSsh) => self.ask_openssh(line).await,
        }
    }

    fn read_plain(&self, host: &str, named: Option<&str>, options: &mut Options) -> std::result::Result<(), Stop> {
        let mut reading = Reading { config: self, host, options, directory: expand_tilde("~/.ssh") };
        match named {
            Some("none") => {}
            Some(path) => {
                let unreadable =
                    |error| ConnectError::refused(format!("cannot read the SSH configuration {path}: {error}"));
                reading.apply(&*self.files.get(&expand_tilde(path), File::parse).map_err(unreadable)?, 0)?;
            }
            None => {
                reading.include(&expand_tilde("~/.ssh/config"), 0)?;
                reading.directory = "/etc/ssh".into();
                reading.include(Path::new("/etc/ssh/ssh_config"), 0)?;
            }
        }
        match options.first("canonicalizehostname") {
            Some(setting) if !setting.is_off() => Err(Stop::AskOpenSsh),
            _ => Ok(()),
        }
    }

    /// `ssh -G` lists every option, so only those that differ from its defaults count as set.
    async fn ask_openssh(&self, line: &CommandLine) -> Result<Options> {
        let bare = CommandLine { arguments: vec!["-F".into(), "none".into()], host: "defaults.invalid".into() };
        let list_defaults = async || Result::Ok(dump(&bare).await?.lines().map(Into::into).collect());
        let defaults = self.defaults.get_or_try_init(list_defaults).await?;
        let dump = dump(line).await?;
        let changed: HashSet<&str> = dump.lines().filter(|line| !defaults.contains(*line)).map(keyword).collect();
        // A lone `identityfile` may be one of the several defaults, so those lines always count.
        let set = dump.lines().filter(|line| changed.contains(keyword(line)) || keyword(line) == "identityfile");
        Ok(Options(set.filter_map(Setting::parse).map(requote).collect()))
    }
}

fn keyword(line: &str) -> &str {
    line.split(' ').next().unwrap_or_default()
}

/// `ssh -G` prints values without their quotes.
fn requote(setting: Setting) -> Setting {
    match setting.keyword.as_str() {
        "identityfile" | "certificatefile" | "identityagent" | "user" | "setenv" => {
            Setting { value: quoted(&setting.value), ..setting }
        }
        _ => setting,
    }
}

async fn dump(line: &CommandLine) -> Result<String> {
    let mut ssh = Command::new("ssh");
    let output = ssh.arg("-G").args(&line.arguments).args(["--", &line.host]).stdin(Stdio::null()).output().await;
    let output = output.map_err(|error| {
        ConnectError::refused(format!(
            "the SSH configuration needs `ssh -G`, which cannot run: {error}. Install OpenSSH's client"
        ))
    })?;
    if !output.status.success() {
        return Err(ConnectError::refused(excerpt(&output.stderr)));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

impl File {
    fn parse(text: &str, metadata: &Metadata) -> File {
        let exposed = metadata.mode() & 0o022 != 0 || ![0, ACCOUNT.id].contains(&metadata.uid());
        File { settings: text.lines().filter_map(Setting::parse).collect(), exposed }
    }
}

impl Reading<'_> {
    fn include(&mut self, path: &Path, depth: usize) -> std::result::Result<(), Stop> {
        match self.config.files.get(path, File::parse) {
            Ok(file) if !file.exposed && depth < MAX_INCLUDE_DEPTH => self.apply(&file, depth),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            _ => Err(Stop::AskOpenSsh),
        }
    }

    fn apply(&mut self, file: &File, depth: usize) -> std::result::Result<(), Stop> {
        let mut active = true;
        for setting in &file.settings {
            match setting.keyword.as_str() {
                "match" => return Err(Stop::AskOpenSsh),
                "host" => active = pattern::list_matches(setting.words()?.iter().map(String::as_str), self.host),
                _ if !active => {}
                "include" if setting.value.contains(['%', '$']) => return Err(Stop::AskOpenSsh),
                "include" => {
                    for pattern in setting.words()? {
                        let pattern = self.directory.join(expand_tilde(&pattern));
                        let options =
                            glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
                        for path in glob::glob_with(&pattern.to_string_lossy(), options)
                            .map_err(|_| Stop::AskOpenSsh)?
                            .flatten()
                        {
                            self.include(&path, depth + 1)?;
                        }
                    }
                }
                _ => self.options.0.push(setting.clone()),
            }
        }
        Ok(())
    }
}
