//! Filters on file names.

use std::sync::Arc;

use super::Family;
use crate::compat::text::expand_variables;
use crate::template::python::path;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val, fail, limits};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("basename", |val, args| on(&val, args, |name| path::split(name).1.into())),
        ("dirname", |val, args| on(&val, args, |name| path::split(name).0.into())),
        ("splitext", |val, args| on(&val, args, split_extension)),
        ("normpath", |val, args| on(&val, args, |name| path::normalize(name).into())),
        ("realpath", |val, args| on(&val, args, |name| path::real(name).into())),
        ("expanduser", |val, args| on(&val, args, |name| path::expand_user(name).into())),
        ("expandvars", |val, args| {
            on(&val, args, |name| expand_variables(name, &|name| std::env::var(name).ok()).into())
        }),
        ("fileglob", |val, args| on(&val, args, |pattern| path::matching_files(pattern).into_iter().collect())),
        ("relpath", |val, args| Ok(path::relative(val.expect_str()?, args.bind(["start"])?[0].text_or(".")?).into())),
        ("path_join", join),
        ("commonpath", common),
        ("win_basename", |val, args| on(&val, args, |name| windows_split(name).1.into())),
        ("win_dirname", |val, args| on(&val, args, |name| windows_split(name).0.into())),
        ("win_splitdrive", |val, args| on(&val, args, |name| pair(name.split_at(drive_length(name))))),
    ],
};

const SEPARATORS: [char; 2] = ['\\', '/'];

fn on(val: &Val, args: Args, change: fn(&str) -> Val) -> Outcome<Val> {
    args.none().and_then(|()| val.expect_str()).map(change)
}

fn pair((first, second): (&str, &str)) -> Val {
    Val::tuple([first.into(), second.into()])
}

fn split_extension(name: &str) -> Val {
    let last = path::split(name).1.trim_start_matches('.');
    pair(name.split_at(name.len() - last.rfind('.').map_or(0, |at| last.len() - at)))
}

fn names(val: &Val) -> Outcome<Vec<Arc<str>>> {
    if !val.is_sequence() || val.length()? == 0 {
        fail!("expects sequence of at least one path, got <class '{}'> instead.", val.type_name());
    }
    let names =
        val.items()?.iter().map(|name| name.expect_str().and_then(|_| name.to_text())).collect::<Outcome<Vec<_>>>()?;
    limits::check_text(names.iter().map(|name| name.len()).sum()).map(|()| names)
}

fn join(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    if val.as_str().is_some() {
        return Ok(val);
    }
    if !val.is_sequence() {
        fail!("|path_join expects string or sequence, got <class '{}'> instead.", val.type_name());
    }
    Ok(names(&val)?.iter().fold(String::new(), |joined, name| path::append(joined, name)).into())
}

fn common(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    let names = names(&val)?;
    let is_absolute = names[0].starts_with('/');
    let mut shared: Vec<_> = path::parts(&names[0]).collect();
    for name in &names {
        if name.starts_with('/') != is_absolute {
            fail!("Can't mix absolute and relative paths");
        }
        shared.truncate(shared.iter().zip(path::parts(name)).take_while(|(a, b)| *a == b).count());
    }
    Ok([if is_absolute { "/" } else { "" }, &shared.join("/")].concat().into())
}

/// `C:` or `\\server\share`.
fn drive_length(name: &str) -> usize {
    let mut separators = name.match_indices(SEPARATORS).map(|(at, _)| at);
    match (separators.next(), separators.next(), name.get(1..2)) {
        (Some(0), Some(1), _) => separators.nth(1).unwrap_or(name.len()),
        (_, _, Some(":")) => 2,
        _ => 0,
    }
}

fn windows_split(name: &str) -> (&str, &str) {
    let drive = drive_length(name);
    let root = drive + usize::from(name[drive..].starts_with(SEPARATORS));
    let start = name[root..].rfind(SEPARATORS).map_or(root, |at| root + at + 1);
    (&name[..root + name[root..start].trim_end_matches(SEPARATORS).len()], &name[start..])
}
