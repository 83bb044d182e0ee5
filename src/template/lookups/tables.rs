//! Lookups into CSV and INI files.

use super::{Call, Family, files, options, texts};
use crate::compat::encoding::Encoding;
use crate::compat::ini::{Dialect, Ini, Mistake};
use crate::compat::regex::Regex;
use crate::template::python::subscript;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Arg, Args, Context, Fault, Outcome, Val, fail, fault};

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

fn ini_values(context: &Context, term: &str, options: &Args) -> Outcome<Vec<Val>> {
    let (key, mut options) = options::from_term(term, options);
    let [allow_none, allow_no_value] = ["allow_none", "allow_no_value"].map(|name| options.take(name));
    let [file, section, kind, is_pattern, default, encoding, case_sensitive, interpolation] =
        options.bind(["file", "section", "type", "re", "default", "encoding", "case_sensitive", "interpolation"])?;
    let dialect = Dialect {
        bare_keys: options::flag(&allow_no_value, options::flag(&allow_none, false)?)?,
        case_sensitive: options::flag(&case_sensitive, false)?,
        headless: kind.choice(&["ini", "properties"])? == "properties",
        inline_comments: false,
    };
    let (file, interpolates) = (file.text_or("ansible.ini")?, options::flag(&interpolation, true)?);
    let name = if dialect.headless { "" } else { section.text_or("global")? };
    let text = read_text(context, file, &encoding)?;
    let ini = Ini::parse(&text, dialect).map_err(|Mistake { offset, message }| {
        fault!("{message} (line {} of '{file}')", text[..offset].matches('\n').count() + 1)
    })?;
    let Some(entries) = ini.entries(name) else {
        fail!("No section '{name}' in '{file}'.");
    };
    let expand = |value: &String| match interpolates {
        true => ini.expand(name, value).map(Val::from).map_err(Fault::from_error),
        false => Ok(value.as_str().into()),
    };
    if options::flag(&is_pattern, false)? {
        let regex = Regex::new(&key)?;
        let mut values = Vec::new();
        for entry in entries {
            if regex.match_start(&entry.key)?.is_some() {
                values.push(entry.value.as_ref().map_or(Ok("".into()), expand)?);
            }
        }
        return Ok(values);
    }
    match ini.get(name, &key) {
        Some(entry) => entry.value.iter().map(expand).collect(),
        None => Ok(vec![default.or("")]),
    }
}
