//! The methods of `str`.

use super::Table;
use crate::compat::encoding::Encoding;
use crate::compat::text::lines;
use crate::template::python::{format, subscript};
use crate::template::runtime::{Arg, Args, Fault, Outcome, Text, Val, fail, limits};

pub(super) const METHODS: Table<Text> = &[
    ("split", |text, args| split(text, args, Side::Left)),
    ("rsplit", |text, args| split(text, args, Side::Right)),
    ("splitlines", split_lines),
    ("partition", |text, args| partition(text, args, Side::Left)),
    ("rpartition", |text, args| partition(text, args, Side::Right)),
    ("join", |text, args| join(text, args.only("iterable")?.items()?.iter().map(Val::expect_str)).map(Val::from)),
    ("strip", |text, args| strip(text, args, Side::Both)),
    ("lstrip", |text, args| strip(text, args, Side::Left)),
    ("rstrip", |text, args| strip(text, args, Side::Right)),
    ("removeprefix", |text, args| Ok(text.strip_prefix(args.only("prefix")?.expect_str()?).unwrap_or(text).into())),
    ("removesuffix", |text, args| Ok(text.strip_suffix(args.only("suffix")?.expect_str()?).unwrap_or(text).into())),
    ("startswith", |text, args| has_affix(text, args, |text, affix| text.starts_with(affix))),
    ("endswith", |text, args| has_affix(text, args, |text, affix| text.ends_with(affix))),
    ("find", |text, args| Ok(find(text, args, Side::Left)?.unwrap_or(-1).into())),
    ("rfind", |text, args| Ok(find(text, args, Side::Right)?.unwrap_or(-1).into())),
    ("index", |text, args| index(text, args, Side::Left)),
    ("rindex", |text, args| index(text, args, Side::Right)),
    ("count", count),
    ("replace", replace),
    ("format", |text, args| format::fill(text, &args).map(Val::from)),
    ("format_map", format_map),
    ("encode", encode),
    ("lower", |text, args| args.none().map(|()| text.to_lowercase().into())),
    ("upper", |text, args| args.none().map(|()| text.to_uppercase().into())),
    ("casefold", |text, args| args.none().map(|()| text.to_uppercase().to_lowercase().into())),
    ("capitalize", |text, args| args.none().map(|()| capitalize(text).into())),
    ("title", |text, args| args.none().map(|()| title(text).into())),
    ("swapcase", |text, args| args.none().map(|()| swap_case(text).into())),
    ("ljust", |text, args| justify(text, args, Side::Left)),
    ("rjust", |text, args| justify(text, args, Side::Right)),
    ("center", |text, args| justify(text, args, Side::Both)),
    ("zfill", zero_fill),
    ("expandtabs", expand_tabs),
    ("isalpha", |text, _| consists_of(text, char::is_alphabetic)),
    ("isalnum", |text, _| consists_of(text, char::is_alphanumeric)),
    ("isdigit", |text, _| consists_of(text, |c| c.is_numeric() && !('¼'..='¾').contains(&c))),
    ("isdecimal", |text, _| consists_of(text, |c| c.is_numeric() && !('²'..='¾').contains(&c))),
    ("isnumeric", |text, _| consists_of(text, char::is_numeric)),
    ("isspace", |text, _| consists_of(text, is_space)),
    ("isascii", |text, _| Ok(text.is_ascii().into())),
    ("isprintable", |text, _| Ok(text.chars().all(|c| c == ' ' || !(c.is_control() || is_space(c))).into())),
    ("isidentifier", |text, _| Ok(is_identifier(text).into())),
    ("islower", |text, _| Ok((text.contains(char::is_lowercase) && !text.contains(char::is_uppercase)).into())),
    ("isupper", |text, _| Ok((text.contains(char::is_uppercase) && !text.contains(char::is_lowercase)).into())),
    ("istitle", |text, _| Ok((text.contains(char::is_uppercase) && title(text) == **text).into())),
];

#[derive(Clone, Copy, PartialEq)]
enum Side {
    Left,
    Right,
    Both,
}

pub fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}

fn is_identifier(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_numeric()) && text.chars().all(|c| c == '_' || c.is_alphanumeric())
}

fn consists_of(text: &str, class: fn(char) -> bool) -> Outcome<Val> {
    Ok((!text.is_empty() && text.chars().all(class)).into())
}

pub fn join<T: AsRef<str>>(separator: &str, parts: impl Iterator<Item = Outcome<T>>) -> Outcome<String> {
    let mut joined = String::new();
    for (index, part) in parts.enumerate() {
        let (separator, part) = (if index == 0 { "" } else { separator }, part?);
        limits::check_text(joined.len() + separator.len() + part.as_ref().len())?;
        joined.extend([separator, part.as_ref()]);
    }
    Ok(joined)
}

/// A count of which anything negative means no limit.
pub fn at_most(count: &Arg) -> Outcome<usize> {
    Ok(count.int_or(-1)?.try_into().unwrap_or(usize::MAX))
}

fn split_lines(text: &Text, args: Args) -> Outcome<Val> {
    limits::collect(lines(text, args.bind(["keepends"])?[0].flag()?)).map(Val::from_iter)
}

fn split(text: &str, args: Args, side: Side) -> Outcome<Val> {
    let [separator, limit] = args.bind(["sep", "maxsplit"])?;
    let limit = at_most(&limit)?.min(limits::current().items) + 1;
    let mut parts: Vec<&str> = match separator.optional_text()? {
        Some("") => fail!("empty separator"),
        Some(separator) if side == Side::Left => text.splitn(limit, separator).collect(),
        Some(separator) => text.rsplitn(limit, separator).collect(),
        None => words(text, limit, side),
    };
    limits::check_items(parts.len())?;
    if side == Side::Right {
        parts.reverse();
    }
    Ok(parts.into_iter().collect())
}

fn words(mut rest: &str, limit: usize, side: Side) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        rest = trim(rest, side, is_space);
        let split = match side {
            Side::Left => rest.split_once(is_space),
            _ => rest.rsplit_once(is_space).map(|(before, word)| (word, before)),
        };
        let Some((word, others)) = split.filter(|_| words.len() + 1 < limit) else { break };
        words.push(word);
        rest = others;
    }
    words.extend(Some(rest).filter(|rest| !rest.is_empty()));
    words
}

fn partition(text: &str, args: Args, side: Side) -> Outcome<Val> {
    let separator = args.only("sep")?;
    let parts = match separator.expect_str()? {
        "" => fail!("empty separator"),
        at if side == Side::Left => text.split_once(at).map_or([text, "", ""], |(before, after)| [before, at, after]),
        at => text.rsplit_once(at).map_or(["", "", text], |(before, after)| [before, at, after]),
    };
    Ok(Val::tuple(parts.map(Val::from)))
}

fn trim(text: &str, side: Side, unwanted: impl Fn(char) -> bool) -> &str {
    match side {
        Side::Left => text.trim_start_matches(unwanted),
        Side::Right => text.trim_end_matches(unwanted),
        Side::Both => text.trim_matches(unwanted),
    }
}

fn strip(text: &str, args: Args, side: Side) -> Outcome<Val> {
    let [chars] = args.bind(["chars"])?;
    let chars = chars.optional_text()?;
    limits::spend(text.len().saturating_mul(chars.map_or(0, str::len)) / 8)?;
    Ok(trim(text, side, |c| chars.map_or(is_space(c), |chars| chars.contains(c))).into())
}

/// Binds `(sub, start, end)`: what is sought, the part of the text to search, and the characters before that part.
fn window(text: &str, args: Args) -> Outcome<(Val, &str, i64)> {
    let [wanted, start, end] = args.bind(["sub", "start", "end"])?;
    if start.given().is_none() && end.given().is_none() {
        return Ok((wanted.required()?, text, 0));
    }
    let range = subscript::indices(text.chars().count(), [start.optional_int()?, end.optional_int()?, None])?;
    let byte = |index: i64| text.char_indices().nth(index as usize).map_or(text.len(), |(at, _)| at);
    Ok((wanted.required()?, &text[byte(range.start)..byte(range.stop.max(range.start))], range.start))
}

fn has_affix(text: &str, args: Args, has: fn(&str, &str) -> bool) -> Outcome<Val> {
    let (wanted, text, _) = window(text, args)?;
    let affixes = if let Val::Tuple(affixes) = &wanted { &affixes[..] } else { std::slice::from_ref(&wanted) };
    let affixes = affixes.iter().map(Val::expect_str).collect::<Outcome<Vec<_>>>()?;
    Ok(affixes.iter().any(|affix| has(text, affix)).into())
}

fn find(text: &str, args: Args, side: Side) -> Outcome<Option<i64>> {
    let (wanted, text, skipped) = window(text, args)?;
    let found = if side == Side::Left { text.find(wanted.expect_str()?) } else { text.rfind(wanted.expect_str()?) };
    Ok(found.map(|at| skipped + text[..at].chars().count() as i64))
}

fn index(text: &str, args: Args, side: Side) -> Outcome<Val> {
    find(text, args, side)?.map(Val::Int).ok_or_else(|| Fault::new("substring not found"))
}

fn count(text: &Text, args: Args) -> Outcome<Val> {
    let (wanted, text, _) = window(text, args)?;
    Ok(text.matches(wanted.expect_str()?).count().into())
}

fn replace(text: &Text, args: Args) -> Outcome<Val> {
    let [old, new, count] = args.bind(["old", "new", "count"])?;
    replaced(text, old.text()?, new.text()?, at_most(&count)?).map(Val::from)
}

pub fn replaced(text: &str, old: &str, new: &str, count: usize) -> Outcome<String> {
    if new.len() > old.len() {
        limits::check_text(text.matches(old).take(count).count().saturating_mul(new.len()))?;
    }
    Ok(text.replacen(old, new, count))
}

fn format_map(text: &Text, args: Args) -> Outcome<Val> {
    let entries = args.only("mapping")?.expect_dict()?.entries()?;
    let named = entries.into_iter().filter_map(|(name, val)| Some((name.as_str()?.into(), val))).collect();
    format::fill(text, &Args { positional: Vec::new(), named }).map(Val::from)
}

fn encode(text: &Text, args: Args) -> Outcome<Val> {
    let [encoding] = args.bind(["encoding"])?;
    let bytes = Encoding::named(encoding.text_or("utf-8")?).and_then(|encoding| encoding.encode(text));
    Ok(Val::Bytes(bytes.map_err(Fault::from_error)?.into()))
}

pub fn capitalize(text: &str) -> String {
    let (first, rest) = text.split_at(text.ceil_char_boundary(1));
    first.to_uppercase() + &rest.to_lowercase()
}

fn title(text: &str) -> String {
    text.split_inclusive(|c: char| !c.is_lowercase() && !c.is_uppercase()).map(capitalize).collect()
}

fn swap_case(text: &str) -> String {
    text.chars()
        .map(|c| if c.is_uppercase() { c.to_lowercase().to_string() } else { c.to_uppercase().to_string() })
        .collect()
}

fn justify(text: &str, args: Args, side: Side) -> Outcome<Val> {
    let [width, fill] = args.bind(["width", "fillchar"])?;
    let (width, fill) = (width.int()?, fill.text_or(" ")?);
    if fill.chars().count() != 1 {
        fail!("The fill character must be exactly one character long");
    }
    let missing = width.saturating_sub(text.chars().count() as i64).max(0);
    limits::check_text(missing as usize)?;
    let before = match side {
        Side::Left => 0,
        Side::Right => missing,
        Side::Both => missing / 2 + (missing & width & 1),
    };
    Ok((limits::repeat(fill, before)? + text + &limits::repeat(fill, missing - before)?).into())
}

fn zero_fill(text: &Text, args: Args) -> Outcome<Val> {
    let missing = args.only("width")?.expect_int()?.saturating_sub(text.chars().count() as i64);
    let (sign, digits) = text.split_at(text.starts_with(['+', '-']).into());
    Ok([sign, &limits::repeat("0", missing)?, digits].concat().into())
}

fn expand_tabs(text: &Text, args: Args) -> Outcome<Val> {
    let size = args.bind(["tabsize"])?[0].int_or(8)?;
    let (mut expanded, mut column) = (String::new(), 0);
    for c in text.chars() {
        if c != '\t' {
            expanded.push(c);
            column = if matches!(c, '\n' | '\r') { 0 } else { column + 1 };
        } else if size > 0 {
            expanded.push_str(&limits::repeat(" ", size - column % size)?);
            limits::check_text(expanded.len())?;
            column = 0;
        }
    }
    Ok(expanded.into())
}
