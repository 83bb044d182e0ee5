//! `runbook vault`, which takes the place of `ansible-vault`.

mod editor;
mod files;
mod passwords;
mod strings;

use std::path::PathBuf;

use clap::{Args, Parser, Subcommand};

use super::exit::{Exit, Failure};
use super::options::{OutputOptions, PROGRAM, VERSION, VaultOptions};
use passwords::{EncryptOptions, NewPassword};

/// Encrypts and decrypts files and values in the format of Ansible Vault.
#[derive(Parser)]
#[command(name = &**PROGRAM, version = &**VERSION, infer_long_args = true, args_override_self = true)]
pub struct Arguments {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    printing: OutputOptions,
}

#[derive(Subcommand)]
#[command(rename_all = "snake_case")]
enum Action {
    /// Write a new encrypted file in your editor
    Create {
        /// The new file
        file: PathBuf,
        /// Open the editor even without a terminal
        #[arg(long = "skip-tty-check")]
        skip_tty_check: bool,
        #[command(flatten)]
        options: EncryptOptions,
    },
    /// Change encrypted files in your editor
    Edit {
        /// The encrypted files
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        options: EncryptOptions,
    },
    /// Print what encrypted files hold
    View {
        /// The encrypted files
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        options: VaultOptions,
    },
    /// Encrypt files in place
    Encrypt {
        #[command(flatten)]
        conversion: Conversion,
        #[command(flatten)]
        options: EncryptOptions,
    },
    /// Decrypt files in place
    Decrypt {
        #[command(flatten)]
        conversion: Conversion,
        #[command(flatten)]
        options: VaultOptions,
    },
    /// Encrypt values to paste into YAML
    EncryptString {
        #[command(flatten)]
        strings: strings::Strings,
        #[command(flatten)]
        options: EncryptOptions,
    },
    /// Change the password of encrypted files
    Rekey {
        /// The encrypted files
        #[arg(required = true)]
        files: Vec<PathBuf>,
        #[command(flatten)]
        new: NewPassword,
        #[command(flatten)]
        options: EncryptOptions,
    },
}

#[derive(Args)]
struct Conversion {
    /// The files; - is standard input
    #[arg(default_value = "-")]
    files: Vec<PathBuf>,
    /// Write here instead; - is standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<Exit, Failure> {
    let settings = &arguments.printing.settings()?;
    match arguments.action {
        Action::Create { file, skip_tty_check, options } => {
            editor::check_new(&file, skip_tty_check)?;
            editor::create(&file, &options.sealer(settings)?, settings)?;
        }
        Action::Edit { files, options } => {
            let keyring = passwords::keyring(&options.vault, settings)?;
            files.iter().try_for_each(|file| editor::edit(file, &keyring, settings))?;
        }
        Action::View { files, options } => files::view(&files, &passwords::keyring(&options, settings)?)?,
        Action::Encrypt { conversion, options } => files::encrypt(conversion.check()?, &options.sealer(settings)?)?,
        Action::Decrypt { conversion, options } => {
            files::decrypt(conversion.check()?, &passwords::keyring(&options, settings)?)?;
        }
        Action::EncryptString { strings, options } => strings.encrypt(&options.sealer(settings)?)?,
        Action::Rekey { files, new, options } => {
            let keyring = passwords::keyring(&options.vault, settings)?;
            files::rekey(&files, &keyring, &new.sealer(&options, settings)?)?;
        }
    }
    Ok(Exit::Success)
}

impl Conversion {
    fn check(&self) -> Result<&Conversion, Failure> {
        if self.output.is_some() && self.files.len() > 1 {
            return Err(Failure::usage("At most one input file may be used with the --output option"));
        }
        Ok(self)
    }
}
