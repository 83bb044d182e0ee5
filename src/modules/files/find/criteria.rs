//! The tests that `find` puts to each entry.

use std::fs::{File, Metadata};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;

use serde_json::Value as Json;

use crate::compat::encoding::Encoding;
use crate::compat::regex::Regex;
use crate::modules::framework::{Failure, HostPath, Result, choices, parameters};
use crate::modules::host::text_file::TextFile;
use crate::modules::host::wildcard::Wildcard;
use crate::modules::host::{attributes, paths};

choices! {
    pub enum FileType { Any = "any", Directory = "directory", File = "file", Link = "link" }
}

choices! {
    pub enum Stamp { Access = "atime", Change = "ctime", Modification = "mtime" }
}

parameters! {
    pub struct CriteriaArgs {
        /// Wildcards, one of which the name must match.
        patterns | "pattern": Option<Vec<String>>,
        /// Wildcards, none of which the name may match.
        excludes | "exclude": Option<Vec<String>>,
        /// Whether `patterns` and `excludes` are regular expressions, matched from the start of the name.
        use_regex: bool = "false",
        /// Whether names that begin with a dot count.
        hidden: bool = "false",
        /// The kind of entry to find.
        file_type: FileType = "file",
        /// The least age, or with a minus the greatest: seconds, or a number with `m`, `h`, `d` or `w`.
        age: Option<String>,
        /// Which time gives the age.
        age_stamp: Stamp = "mtime",
        /// The least size of a file, or with a minus the greatest: bytes, or a number with `k`, `m`, `g` or `t`.
        size: Option<String>,
        /// Permissions, as octal digits in quotes or as symbols.
        mode: Option<Json>,
        /// Whether the permissions must be exactly `mode`, rather than include any of it.
        exact_mode: bool = "true",
        /// A regular expression that a line of the file must begin with.
        contains: Option<String>,
        /// Whether `contains` is searched for in the whole file at once.
        read_whole_file: bool = "false",
        /// The encoding of the files that `contains` reads.
        encoding: Option<String>,
    }
}

enum NamePattern {
    Wildcard(Wildcard),
    Regex(Regex),
}

pub struct Criteria<'a> {
    args: &'a CriteriaArgs,
    patterns: Vec<NamePattern>,
    excludes: Vec<NamePattern>,
    age: Option<f64>,
    size: Option<f64>,
    mode: Option<u32>,
    contains: Option<Regex>,
    now: f64,
}

impl CriteriaArgs {
    pub fn compile(&self) -> Result<Criteria<'_>> {
        const SECONDS: [(char, u64); 5] = [('s', 1), ('m', 60), ('h', 3600), ('d', 86_400), ('w', 604_800)];
        const BYTES: [(char, u64); 5] = [('b', 1), ('k', 1 << 10), ('m', 1 << 20), ('g', 1 << 30), ('t', 1 << 40)];
        let compile = |text: &String| match self.use_regex {
            true => Ok(NamePattern::Regex(Regex::new(text)?)),
            false => Ok(NamePattern::Wildcard(Wildcard::new(text))),
        };
        let mode = match self.mode.as_ref().filter(|mode| *mode != "") {
            Some(mode) if !mode.is_string() => {
                return Err(Failure::new(
                    "argument 'mode' is not a string and conversion is not allowed; put it in quotes",
                ));
            }
            mode => mode.map(|mode| attributes::resolve_mode(mode, 0, false)).transpose()?,
        };
        Ok(Criteria {
            args: self,
            patterns: self.patterns.iter().flatten().map(compile).collect::<Result<_>>()?,
            excludes: self.excludes.iter().flatten().map(compile).collect::<Result<_>>()?,
            age: self.age.as_deref().map(|text| quantity("age", text, &SECONDS)).transpose()?,
            size: self.size.as_deref().map(|text| quantity("size", text, &BYTES)).transpose()?,
            mode,
            contains: self.contains.as_deref().map(Regex::new).transpose()?,
            now: jiff::Timestamp::now().as_duration().as_secs_f64(),
        })
    }
}

fn quantity(name: &str, text: &str, units: &[(char, u64)]) -> Result<f64> {
    let lower = text.to_ascii_lowercase();
    let with_unit = units.iter().find_map(|&(letter, factor)| Some((lower.strip_suffix(letter)?, factor)));
    let (digits, factor) = with_unit.unwrap_or((&lower, 1));
    let number: i64 = digits.parse().map_err(|_| Failure::new(format!("failed to process {name}")).with(name, text))?;
    Ok(number as f64 * factor as f64)
}

/// A negative bound is an upper one.
fn within(bound: Option<f64>, value: f64) -> bool {
    bound.is_none_or(|bound| if bound < 0.0 { value <= -bound } else { value >= bound })
}

fn any_matches(patterns: &[NamePattern], name: &str) -> Result<bool> {
    patterns.iter().try_fold(false, |found, pattern| match pattern {
        NamePattern::Wildcard(wildcard) => Ok(found || wildcard.matches(name)),
        NamePattern::Regex(regex) => Ok(found || regex.match_start(name)?.is_some()),
    })
}

impl Criteria<'_> {
    pub fn admits_name(&self, name: &str) -> Result<bool> {
        Ok((self.args.hidden || !name.starts_with('.'))
            && (self.patterns.is_empty() || any_matches(&self.patterns, name)?)
            && !any_matches(&self.excludes, name)?)
    }

    pub fn admits(&self, path: &HostPath, metadata: &Metadata) -> Result<bool> {
        let is_wanted_type = match self.args.file_type {
            FileType::Any => true,
            FileType::Directory => metadata.is_dir(),
            FileType::File => metadata.is_file(),
            FileType::Link => metadata.is_symlink(),
        };
        let stamp = match self.args.age_stamp {
            Stamp::Access => paths::seconds(metadata.atime(), metadata.atime_nsec()),
            Stamp::Change => paths::seconds(metadata.ctime(), metadata.ctime_nsec()),
            Stamp::Modification => paths::seconds(metadata.mtime(), metadata.mtime_nsec()),
        };
        let bits = metadata.mode() & 0o7777;
        Ok(is_wanted_type
            && within(self.age, self.now - stamp)
            && (!metadata.is_file() || within(self.size, metadata.len() as f64))
            && self.mode.is_none_or(|mode| if self.args.exact_mode { bits == mode } else { bits & mode != 0 })
            && (self.args.file_type != FileType::File || self.has_content(path)?))
    }

    /// A file that cannot be opened does not match. Unless an encoding is named, neither do bytes that are not text.
    fn has_content(&self, path: &HostPath) -> Result<bool> {
        let Some(pattern) = &self.contains else { return Ok(true) };
        let Ok(file) = File::open(path) else { return Ok(false) };
        self.args
            .encoding
            .as_deref()
            .map(Encoding::named)
            .transpose()
            .map_err(|error| Failure::new(error.to_string()))?;
        let decoded = self.args.encoding.as_deref().map(|encoding| TextFile::read_as(path, encoding)).transpose()?;
        let mut reader: Box<dyn BufRead> = match &decoded {
            Some(decoded) => Box::new(decoded.text().as_bytes()),
            None => Box::new(BufReader::new(file)),
        };
        let mut bytes = Vec::new();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).replace("\r\n", "\n");
        if self.args.read_whole_file {
            return Ok(reader.read_to_end(&mut bytes).is_ok() && pattern.is_found(&text(&bytes))?);
        }
        while reader.read_until(b'\n', &mut bytes).is_ok_and(|length| length > 0) {
            if pattern.match_start(&text(&bytes))?.is_some() {
                return Ok(true);
            }
            bytes.clear();
        }
        Ok(false)
    }
}
