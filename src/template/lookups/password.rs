//! `password`: a random password that is kept in a file.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use super::{Call, Family, options, texts};
use crate::data::Marks;
use crate::template::filters::passwords::{Scheme, random_salt};
use crate::template::python::path::expand_user;
use crate::template::python::random::Random;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Arg, Args, Context, Fault, Outcome, Val, fail, fault, limits, marks};
use crate::template::search;

pub const FAMILY: Family = Family { collections: BUILTIN, members: &[("password", passwords)] };

const LOWER: &str = "abcdefghijklmnopqrstuvwxyz";
const UPPER: &str = "ABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// The line in the file: `password[ salt=...[ ident=...]]`.
#[derive(Clone, Default, PartialEq)]
struct Record {
    password: String,
    salt: Option<String>,
    ident: Option<String>,
}

fn passwords(call: Call) -> Outcome<Vec<Val>> {
    marks::note(Marks::SECRET);
    texts(&call.terms)?.into_iter().map(|term| password(call.context, term, &call.options).map(Val::from)).collect()
}

fn password(context: &Context, term: &str, options: &Args) -> Outcome<String> {
    let (first, rest) = term.split_once(' ').unwrap_or((term, ""));
    let (more, options) = options::from_term(rest, options);
    let name = if more.is_empty() { first.into() } else { format!("{first} {more}") };
    if !term.starts_with(&name) {
        fail!("Unrecognized value after key=value parameters given to password lookup");
    }
    let [length, chars, encrypt, ident, seed] =
        options.clone().bind(["length", "chars", "encrypt", "ident", "seed"])?;
    let scheme = encrypt.optional_text()?.filter(|name| !name.is_empty()).map(Scheme::named).transpose()?;
    let path = Some(search::base_folder(&context.scope).join(expand_user(&name))).filter(|path| path != "/dev/null");

    let stored =
        path.as_deref().filter(|path| path.exists()).map(|path| context.engine.loader.read_bytes(path)).transpose()?;
    let is_vaulted = stored.as_ref().is_some_and(|(_, is_vaulted)| *is_vaulted);
    let stored = stored
        .map(|(bytes, _)| String::from_utf8(bytes).map(|line| Record::parse(&line)))
        .transpose()
        .map_err(Fault::from_error)?;
    let mut record = stored.clone().map_or_else(|| generate(&length, &chars, &seed), Ok)?;
    if let Some(scheme) = scheme {
        record.prepare(scheme, ident.optional_text()?)?;
    }
    if let Some(path) = path.filter(|_| stored.as_ref() != Some(&record)) {
        if is_vaulted {
            fail!("cannot add a salt to the vaulted file {}", path.display());
        }
        match record.save(&path, stored.is_some()) {
            // Another run was first, and its password is the one that counts.
            Err(error) if error.kind() == ErrorKind::AlreadyExists && path.exists() => {
                return password(context, term, &options);
            }
            saved => saved.map_err(|error| fault!("cannot write {}: {error}", path.display()))?,
        }
    }
    match scheme.zip(record.salt) {
        Some((scheme, salt)) => scheme.hash(record.password.as_bytes(), &salt, None, record.ident.as_deref()),
        None => Ok(record.password),
    }
}

fn generate(length: &Arg, chars: &Arg, seed: &Arg) -> Outcome<Record> {
    let length = options::integer(length)?.unwrap_or(20).max(0) as usize;
    limits::check_items(length)?;
    let sets = match chars.given() {
        None => vec!["ascii_letters".into(), "digits".into(), ".,:-_".into()],
        Some(Val::Str(text)) => {
            text.contains(",,").then_some(",").into_iter().chain(text.split(',')).map(Val::from).collect()
        }
        Some(sets) => sets.items()?,
    };
    let alphabet = texts(&sets)?.into_iter().map(character_set).collect::<String>().replace(['"', '\''], "");
    if alphabet.is_empty() {
        fail!("chars leaves no character to choose from");
    }
    let seed = seed.given().map(Val::to_text).transpose()?.map(Val::from);
    Ok(Record { password: Random::new(seed.as_ref())?.text(&alphabet, length), ..Record::default() })
}

/// A name from Python's `string` module, or the characters themselves.
fn character_set(name: &str) -> String {
    match name {
        "ascii_letters" => [LOWER, UPPER].concat(),
        "ascii_lowercase" => LOWER.into(),
        "ascii_uppercase" => UPPER.into(),
        "digits" => "0123456789".into(),
        "hexdigits" => "0123456789abcdefABCDEF".into(),
        "octdigits" => "01234567".into(),
        "punctuation" => ('!'..='~').filter(char::is_ascii_punctuation).collect(),
        "whitespace" => " \t\n\r\x0b\x0c".into(),
        "printable" => ["digits", "ascii_letters", "punctuation", "whitespace"].map(character_set).concat(),
        _ => name.into(),
    }
}

impl Record {
    fn parse(line: &str) -> Record {
        let split = |text: &str, label| match text.rsplit_once(label) {
            Some((before, after)) => (before.to_owned(), Some(after.to_owned())),
            None => (text.to_owned(), None),
        };
        let (password, rest) = split(line.trim_end(), " salt=");
        let (salt, ident) = rest.map(|rest| split(&rest, " ident=")).unzip();
        Record { password, salt, ident: ident.flatten() }
    }

    /// Fixes what the hash depends on, so that it is the same on every run.
    fn prepare(&mut self, scheme: Scheme, ident: Option<&str>) -> Outcome<()> {
        if let Some((stored, asked)) = self.ident.as_deref().zip(ident).filter(|(stored, asked)| stored != asked) {
            fail!("The ident parameter provided ({asked}) does not match the stored one ({stored}).");
        }
        self.ident = self.ident.take().or(ident.or((scheme == Scheme::Bcrypt).then_some("2b")).map(String::from));
        self.salt = Some(self.salt.take().map_or_else(|| random_salt(scheme.salt_size()), Ok)?);
        Ok(())
    }

    /// The file appears whole, and only its owner can read it.
    fn save(&self, path: &Path, replaces: bool) -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        let field =
            |label, value: &Option<String>| value.as_ref().map(|value| format!(" {label}={value}")).unwrap_or_default();
        writeln!(file, "{}{}{}", self.password, field("salt", &self.salt), field("ident", &self.ident))?;
        file.as_file().sync_all()?;
        if replaces { file.persist(path) } else { file.persist_noclobber(path) }?;
        Ok(())
    }
}
