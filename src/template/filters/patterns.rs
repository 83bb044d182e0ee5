//! Regular expressions.

use super::Family;
use crate::compat::regex::{self, Flags, Match, Regex};
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Arg, Args, Fault, Outcome, Val, fail, fault, limits};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("regex_replace", replace),
        ("regex_search", search),
        ("regex_findall", find_all),
        ("regex_escape", escape),
    ],
};

pub fn compile(pattern: &Arg, ignore_case: &Arg, multiline: &Arg) -> Outcome<Regex> {
    let flags = Flags { ignore_case: ignore_case.flag()?, multiline: multiline.flag()?, dot_all: false };
    Ok(Regex::with_flags(pattern.or("").expect_str()?, flags)?)
}

fn replace(val: Val, args: Args) -> Outcome<Val> {
    let [pattern, replacement, ignore_case, multiline, count, mandatory] =
        args.bind(["pattern", "replacement", "ignorecase", "multiline", "count", "mandatory_count"])?;
    let (regex, text) = (compile(&pattern, &ignore_case, &multiline)?, val.to_text()?);
    let Ok(count) = count.int_or(0)?.try_into() else { return Ok(text.into()) };
    let most = limits::current().value_bytes;
    let (result, replaced) = regex.substitute_within(&text, replacement.or("").expect_str()?, count, most)?;
    match mandatory.int_or(0)? {
        expected if expected == 0 || expected == replaced as i64 => Ok(result.into()),
        expected => {
            fail!("'{}' should match {expected} times, but matches {replaced} times in '{text}'", pattern.text_or("")?)
        }
    }
}

fn search(val: Val, mut args: Args) -> Outcome<Val> {
    let pattern = Some(args.shift("regex")).filter(|arg| arg.val.is_some()).unwrap_or_else(|| args.take("regex"));
    pattern.required()?;
    let regex = compile(&pattern, &args.take("ignorecase"), &args.take("multiline"))?;
    let text = val.to_text()?;
    let references = args.positional.iter().map(|reference| group_name(reference.expect_str()?));
    let references = references.collect::<Outcome<Vec<_>>>()?;
    let Some(found) = regex.search(&text)? else { return Ok(Val::None) };
    let group = |name: &&str| {
        let index = name.parse().ok().filter(|&index| index <= regex.group_count()).or_else(|| regex.group_index(name));
        index.map(|index| found.group(index)).ok_or_else(|| fault!("no such group: {name}"))
    };
    if references.is_empty() { Ok(found.as_str().into()) } else { references.iter().map(group).collect() }
}

/// The number in `\1`, or the name in `\g<name>`.
fn group_name(reference: &str) -> Outcome<&str> {
    let named = reference.strip_prefix(r"\g<").and_then(|rest| rest.rsplit_once('>')).map(|(name, _)| name);
    let numbered = || {
        reference.strip_prefix('\\')?.split(|c: char| !c.is_ascii_digit()).next().filter(|digits| !digits.is_empty())
    };
    named.or_else(numbered).ok_or_else(|| Fault::new(r"Unknown argument: a group is named as \1 or \g<name>"))
}

fn find_all(val: Val, args: Args) -> Outcome<Val> {
    let [pattern, multiline, ignore_case] = args.bind(["regex", "multiline", "ignorecase"])?;
    pattern.required()?;
    let (regex, text) = (compile(&pattern, &ignore_case, &multiline)?, val.to_text()?);
    let report = |found: Match| {
        let group = |index| Val::from(found.group(index).unwrap_or_default());
        match regex.group_count() {
            count @ (0 | 1) => group(count),
            count => Val::tuple((1..=count).map(group)),
        }
    };
    regex.find_all(&text).map(|found| limits::step().and_then(|()| Ok(report(found?)))).collect()
}

fn escape(val: Val, args: Args) -> Outcome<Val> {
    let text = val.to_text()?;
    Ok(Val::from(match args.bind(["re_type"])?[0].choice(&["python", "posix_basic"])? {
        "python" => regex::escape(&text),
        _ => Regex::new(r"[].[^$*\\]")?.substitute(&text, r"\\\g<0>", 0)?.0,
    }))
}
