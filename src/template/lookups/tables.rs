//! Lookups into CSV and INI files.

use indexmap::IndexMap;

use super::{Call, Family, files, options, texts};
use crate::compat::encoding::Encoding;
use crate::compat::regex::Regex;
use crate::template::python::subscript;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Arg, Args, Context, Fault, Outcome, Val, fail, fault, limits};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[("csvfile", |call| each_term(&call, csv_cell)), ("ini", |call| each_term(&call, ini_values))],
};

fn each_term(call: &Call, find: fn(&Context, &str, &Args) -> Outcome<Vec<Val>>) -> Outcome<Vec<Val>> {
    if call.terms.is_empty() {
        fail!("Search key is required but was not found");
    }
    let found = texts(&call.terms)?.into_iter().map(|term| find(call.context, term, &call.options));
    Ok(found.collect::<Outcome<Vec<_>>>()?.concat())
}

fn read_text(context: &Context, name: &str, encoding: &Arg) -> Outcome<String> {
    let (bytes, encoding) = (files::read(context, name)?, Encoding::named(encoding.text_or("utf-8")?));
    let text = encoding.and_then(|encoding| encoding.decode(bytes)).map_err(Fault::from_error)?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn csv_cell(context: &Context, term: &str, options: &Args) -> Outcome<Vec<Val>> {
    let (key, options) = options::from_term(term, options);
    let [file, delimiter, column, key_column, default, encoding] =
        options.bind(["file", "delimiter", "col", "keycol", "default", "encoding"])?;
    let delimiter = match delimiter.text_or("TAB")?.as_bytes() {
        _ if key.is_empty() => fail!("Search key is required but was not found"),
        b"TAB" | br"\t" => b'\t',
        [byte] => *byte,
        _ => fail!("delimiter must be one ASCII character, or TAB"),
    };
    let (column, key_column) = (options::integer(&column)?.unwrap_or(1), options::integer(&key_column)?.unwrap_or(0));
    let text = read_text(context, file.text_or("ansible.csv")?, &encoding)?;
    let reader =
        csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(text.as_bytes());
    for row in reader.into_records() {
        let row = row.map_err(Fault::from_error)?;
        let cell = |index| subscript::position(index, row.len()).map(|index| &row[index]);
        if cell(key_column) == Some(&key) {
            return cell(column).map(|cell| vec![cell.into()]).ok_or_else(|| fault!("the row has no column {column}"));
        }
    }
    Ok(default.given().cloned().into_iter().collect())
}

type Section = IndexMap<String, Option<String>>;

fn ini_values(context: &Context, term: &str, options: &Args) -> Outcome<Vec<Val>> {
    let (key, mut options) = options::from_term(term, options);
    let [allow_none, allow_no_value] = ["allow_none", "allow_no_value"].map(|name| options.take(name));
    let [file, section, kind, is_pattern, default, encoding, case_sensitive, interpolation] =
        options.bind(["file", "section", "type", "re", "default", "encoding", "case_sensitive", "interpolation"])?;
    let dialect = Ini {
        allows_bare_keys: options::flag(&allow_no_value, options::flag(&allow_none, false)?)?,
        case_sensitive: options::flag(&case_sensitive, false)?,
        interpolates: options::flag(&interpolation, true)?,
    };
    let (file, is_properties) = (file.text_or("ansible.ini")?, kind.choice(&["ini", "properties"])? == "properties");
    let name = if is_properties { "" } else { section.text_or("global")? };
    let Some(section) = dialect.section(&read_text(context, file, &encoding)?, name)? else {
        fail!("No section '{name}' in '{file}'.");
    };
    let expand = |value: &String| dialect.expand(value, &section).map(Val::from);
    if options::flag(&is_pattern, false)? {
        let regex = Regex::new(&key)?;
        let matching = section.iter().filter(|(key, _)| regex.match_start(key).is_ok_and(|found| found.is_some()));
        return matching.map(|(_, value)| value.as_ref().map_or(Ok("".into()), expand)).collect();
    }
    match section.get(&dialect.key(&key)) {
        Some(value) => value.iter().map(expand).collect(),
        None => Ok(vec![default.or("")]),
    }
}

/// The switches of Python's `configparser`.
struct Ini {
    allows_bare_keys: bool,
    case_sensitive: bool,
    interpolates: bool,
}

impl Ini {
    fn key(&self, key: &str) -> String {
        if self.case_sensitive { key.trim().into() } else { key.trim().to_lowercase() }
    }

    /// A section over `DEFAULT`. The one with no name is what comes before any heading.
    fn section(&self, text: &str, wanted: &str) -> Outcome<Option<Section>> {
        let mut sections = IndexMap::from([("", Section::new())]);
        let (mut current, mut key_indent) = ("", usize::MAX);
        for (index, line) in text.lines().enumerate() {
            let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
            let section = sections.entry(current).or_default();
            if content.is_empty() || content.starts_with(['#', ';']) {
                continue;
            }
            if let Some((_, Some(value))) = section.last_mut().filter(|_| indent > key_indent) {
                value.extend(["\n", content]);
            } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
                (current, key_indent) = (name, usize::MAX);
                sections.entry(name).or_default();
            } else {
                let (key, value) =
                    content.split_once(['=', ':']).map_or((content, None), |(key, value)| (key, Some(value)));
                if value.is_none() && !self.allows_bare_keys {
                    fail!("line {} is not of the form key = value", index + 1);
                }
                if section.insert(self.key(key), value.map(|value| value.trim().into())).is_some() {
                    fail!("Duplicate option in line {}", index + 1);
                }
                key_indent = indent;
            }
        }
        let defaults = sections.get("DEFAULT").cloned().unwrap_or_default();
        Ok(sections.swap_remove(wanted).map(|own| defaults.into_iter().chain(own).collect()))
    }

    /// Replaces `%(key)s` and `%%`.
    fn expand(&self, mut value: &str, section: &Section) -> Outcome<String> {
        let _level = limits::descend()?;
        let mut out = String::new();
        while let Some((before, rest)) = value.split_once('%').filter(|_| self.interpolates) {
            let reference = rest.strip_prefix('(').and_then(|rest| rest.split_once(")s"));
            let (piece, rest) = match (rest.strip_prefix('%'), reference) {
                (Some(rest), _) => ("%".into(), rest),
                (None, Some((key, rest))) => match section.get(&self.key(key)) {
                    Some(Some(other)) => (self.expand(other, section)?, rest),
                    _ => fail!("Bad value substitution: there is no option '{key}'"),
                },
                (None, None) => fail!("'%' must be followed by '%' or '('"),
            };
            out.extend([before, &piece]);
            limits::check_text(out.len())?;
            value = rest;
        }
        Ok(out + value)
    }
}
