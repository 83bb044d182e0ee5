//! Converts whole files. All are converted before any is written, so that a wrong password changes none.

use std::fs::File;
use std::io::{self, IsTerminal, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::Conversion;
use super::passwords::Sealer;
use crate::cli::destination::{Destination, Mode, STANDARD_STREAM};
use crate::data::vault::{Keyring, Opened};
use crate::data::{Diagnostic, Result};
use crate::report::console::{self, PLAIN, Stream};

pub fn view(files: &[PathBuf], keyring: &Keyring) -> Result<()> {
    files.iter().try_for_each(|file| {
        let mut text = open(file, keyring)?.plaintext;
        if !text.ends_with(b"\n") {
            text.push(b'\n');
        }
        Destination::Standard.write(&text)
    })
}

pub fn encrypt(Conversion { files, output }: &Conversion, sealer: &Sealer) -> Result<()> {
    let seal = |file: &Path| Ok(sealer.seal(&read(file)?).map_err(|error| error.context(file.display()))?.into());
    for (target, vault) in convert(files, output.as_deref(), seal)? {
        let is_in_place = output.is_none() && target.is_file();
        let plain = is_in_place.then(|| File::options().write(true).open(target));
        Destination::prepare(target, Mode::Private)?.write(&vault)?;
        plain.iter().flatten().for_each(wipe_if_unlinked);
    }
    tell_terminal("Encryption successful");
    Ok(())
}

pub fn decrypt(Conversion { files, output }: &Conversion, keyring: &Keyring) -> Result<()> {
    for (target, text) in convert(files, output.as_deref(), |file| Ok(open(file, keyring)?.plaintext))? {
        Destination::prepare(target, Mode::Private)?.write(&text)?;
    }
    tell_terminal("Decryption successful");
    Ok(())
}

pub fn rekey(files: &[PathBuf], keyring: &Keyring, sealer: &Sealer) -> Result<()> {
    for (target, vault) in convert(files, None, |file| Ok(sealer.seal(&open(file, keyring)?.plaintext)?.into()))? {
        Destination::prepare(target, Mode::Kept)?.write(&vault)?;
    }
    console::print(Stream::Err, &[(PLAIN, "Rekey successful")]);
    Ok(())
}

/// Each file's new content, and the place that it goes to, which was found to be writable.
fn convert<'a>(
    files: &'a [PathBuf],
    output: Option<&'a Path>,
    change: impl Fn(&Path) -> Result<Vec<u8>>,
) -> Result<Vec<(&'a Path, Vec<u8>)>> {
    let convert_one = |file: &'a PathBuf| {
        let (target, content) = (output.unwrap_or(file), change(file)?);
        Destination::prepare(target, Mode::Private).map(|_| (target, content))
    };
    files.iter().map(convert_one).collect()
}

pub fn open<'a>(file: &Path, keyring: &'a Keyring) -> Result<Opened<'a>> {
    keyring.decrypt(&read(file)?).map_err(|error| error.context(file.display()))
}

pub fn read(file: &Path) -> Result<Vec<u8>> {
    if file != Path::new(STANDARD_STREAM) {
        return std::fs::read(file).map_err(|error| Diagnostic::unreadable(file, &error));
    }
    if io::stdin().is_terminal() {
        console::print(Stream::Err, &[(PLAIN, "Reading from standard input; Ctrl-D on an empty line ends it.")]);
    }
    let mut content = Vec::new();
    io::stdin().read_to_end(&mut content).map_err(|error| Diagnostic::unreadable(Path::new("<stdin>"), &error))?;
    Ok(content)
}

/// Overwrites plain text that no name leads to any more. Some file systems keep old blocks all the same.
pub fn wipe_if_unlinked(mut file: &File) {
    if let Some(metadata) = file.metadata().ok().filter(|metadata| metadata.is_file() && metadata.nlink() == 0) {
        let _ = io::copy(&mut io::repeat(0).take(metadata.len()), &mut file).and_then(|_| file.sync_data());
    }
}

pub fn tell_terminal(text: &str) {
    if io::stdout().is_terminal() {
        console::print(Stream::Err, &[(PLAIN, text)]);
    }
}
