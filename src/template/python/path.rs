//! `os.path`, which works on text and differs from `std::path` at every edge.

use std::path::Path;

/// The folder and the last name.
pub fn split(path: &str) -> (&str, &str) {
    let (head, name) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    (Some(head.trim_end_matches('/')).filter(|folder| !folder.is_empty()).unwrap_or(head), name)
}

pub fn join(first: &str, second: &str) -> String {
    append(first.into(), second)
}

pub fn append(first: String, second: &str) -> String {
    match first {
        _ if second.starts_with('/') => second.into(),
        _ if first.is_empty() || first.ends_with('/') => first + second,
        _ => first + "/" + second,
    }
}

pub fn parts(path: &str) -> impl Iterator<Item = &str> {
    path.split('/').filter(|part| !matches!(*part, "" | "."))
}

pub fn normalize(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut kept = Vec::new();
    for part in parts(path) {
        if part != ".." || kept.last().map_or(root.is_empty(), |last| *last == "..") {
            kept.push(part);
        } else {
            kept.pop();
        }
    }
    if root.is_empty() && kept.is_empty() { ".".into() } else { root.to_owned() + &kept.join("/") }
}

fn from_here(path: &str) -> String {
    join(&std::env::current_dir().unwrap_or_default().to_string_lossy(), path)
}

pub fn absolute(path: &str) -> String {
    normalize(&from_here(path))
}

/// Follows links as far as the path exists.
pub fn real(path: &str) -> String {
    parts(&from_here(path)).fold("/".into(), |so_far: String, part| {
        let next = join(&so_far, part);
        let followed = || std::fs::read_link(&next).map_or(next.clone(), |to| join(&so_far, &to.to_string_lossy()));
        Path::new(&next).canonicalize().map_or_else(|_| normalize(&followed()), |real| real.to_string_lossy().into())
    })
}

pub fn relative(path: &str, start: &str) -> String {
    let (path, start) = (absolute(path), absolute(start));
    let shared = parts(&path).zip(parts(&start)).take_while(|(a, b)| a == b).count();
    let steps: Vec<_> = parts(&start).skip(shared).map(|_| "..").chain(parts(&path).skip(shared)).collect();
    normalize(&steps.join("/"))
}

/// The files that a shell pattern matches. A wildcard does not match a leading dot.
pub fn matching_files(pattern: &str) -> Vec<String> {
    let options = glob::MatchOptions {
        require_literal_leading_dot: !split(pattern).1.starts_with('.'),
        ..glob::MatchOptions::new()
    };
    // In Python's `glob`, `**` is just two stars.
    let found = glob::glob_with(&pattern.replace("**", "*"), options).into_iter().flatten().flatten();
    found.filter(|path| path.is_file()).map(|path| path.to_string_lossy().into()).collect()
}

pub fn expand_user(path: &str) -> String {
    let Some(rest) = path.strip_prefix('~') else { return path.into() };
    let (name, tail) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match name {
        "" => std::env::var("HOME").ok().or_else(|| account_field(has_id(rustix::process::getuid().as_raw()), 5)),
        _ => account_field(|fields| fields[0] == name, 5),
    };
    match home.map(|home| home.trim_end_matches('/').to_owned() + tail) {
        Some(expanded) if expanded.is_empty() => "/".into(),
        expanded => expanded.unwrap_or_else(|| path.into()),
    }
}

pub fn user_name(uid: u32) -> Option<String> {
    account_field(has_id(uid), 0)
}

fn has_id(uid: u32) -> impl Fn(&[&str]) -> bool {
    move |fields| fields[2].parse() == Ok(uid)
}

fn account_field(wanted: impl Fn(&[&str]) -> bool, field: usize) -> Option<String> {
    let accounts = std::fs::read_to_string("/etc/passwd").ok()?;
    let mut accounts = accounts.lines().map(|line| line.split(':').collect::<Vec<_>>());
    accounts.find(|fields| fields.len() == 7 && wanted(fields)).map(|fields| fields[field].into())
}
