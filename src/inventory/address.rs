//! Host names with ports and ranges: `db:2222`, `[2001:db8::1]:22`, `web[01:20].example`.

use std::net::Ipv6Addr;

use crate::data::{Diagnostic, Limits, Result};

/// A longer entry stands for fewer hosts, so that their names take no more room.
const USUAL_LENGTH: usize = 128;
const LETTERS: &str = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

/// What is no address with a port is all name, whatever colons it has.
pub fn split_port(entry: &str) -> Result<(&str, Option<u16>)> {
    let Some((host, digits)) = host_and_port(entry) else { return Ok((entry, None)) };
    let port = digits.parse().map_err(|_| Diagnostic::new(format!("{digits} is not a valid port")))?;
    Ok((host, Some(port).filter(|&port| port != 0)))
}

/// Whether the colons in this text belong to one address.
pub fn is_address(text: &str) -> bool {
    host_and_port(text).is_some() || is_host(text)
}

fn host_and_port(entry: &str) -> Option<(&str, &str)> {
    let (host, port) = entry.rsplit_once(':').filter(|(_, port)| is_number(port))?;
    let bracketed = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')).filter(|inner| is_host(inner));
    bracketed.or(Some(host).filter(|host| is_name(&without_ranges(host)))).map(|host| (host, port))
}

fn is_host(text: &str) -> bool {
    let plain = without_ranges(text);
    is_name(&plain) || plain.parse::<Ipv6Addr>().is_ok()
}

fn is_name(text: &str) -> bool {
    text.split('.').all(|label| {
        label.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-')
            && !label.starts_with('-')
            && label.ends_with(char::is_alphanumeric)
    })
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// With a digit in place of each range.
fn without_ranges(text: &str) -> String {
    let is_range = |range: &str| {
        range.contains(':')
            && range.split(':').all(|bound| !bound.is_empty() && bound.chars().all(char::is_alphanumeric))
    };
    let (mut plain, mut rest) = (String::new(), text);
    while let Some((head, _, tail)) = first_range(rest).filter(|(_, range, _)| is_range(range)) {
        plain.extend([head, "0"]);
        rest = tail;
    }
    plain + rest
}

fn first_range(text: &str) -> Option<(&str, &str, &str)> {
    let (head, rest) = text.split_once('[')?;
    rest.split_once(']').map(|(range, tail)| (head, range, tail))
}

/// `defined` is how many entries the source has so far.
pub fn expand_ranges(entry: &str, defined: usize) -> Result<Vec<String>> {
    let limit = Limits::default().hosts;
    let most = limit.min((2 * limit).saturating_sub(defined)) / entry.len().div_ceil(USUAL_LENGTH).max(1);
    let (mut names, mut rest) = (vec![String::new()], entry);
    while rest.contains('[') {
        let (head, range, tail) = first_range(rest).ok_or_else(|| Diagnostic::new("host range has no closing ']'"))?;
        let values = range_values(range, most / names.len().max(1))?;
        names = names.iter().flat_map(|name| values.iter().map(move |value| [name, head, value].concat())).collect();
        rest = tail;
    }
    names.iter_mut().for_each(|name| name.push_str(rest));
    Ok(names)
}

fn range_values(range: &str, most: usize) -> Result<Vec<String>> {
    let fail = |problem: &str| Diagnostic::new(format!("host range {problem}"));
    let (begin, end, step) = match range.split(':').collect::<Vec<_>>()[..] {
        [_, ""] | [_, "", _] => return Err(fail("must specify end value")),
        [begin, end] => (begin, end, "1"),
        [begin, end, step] => (begin, end, step),
        _ => return Err(fail("must be begin:end or begin:end:step")),
    };
    let step = step.parse().ok().filter(|&step| step > 0).ok_or_else(|| fail("must have a step of 1 or more"))?;
    let width = if begin.len() > 1 && begin.starts_with('0') { begin.len() } else { 0 };
    if width != 0 && width != end.len() {
        return Err(fail("must specify equal-length begin and end formats"));
    }
    let letter = |bound: &str| LETTERS.find(bound).filter(|_| bound.len() == 1);
    let number = |bound: &str| if bound.is_empty() { Some(0) } else { bound.parse::<usize>().ok() };
    let letters = letter(begin).zip(letter(end));
    let (first, last) =
        letters.or(number(begin).zip(number(end))).ok_or_else(|| fail("must have numbers or letters"))?;
    if letters.is_some() && first > last {
        return Err(fail("must have begin <= end"));
    }
    if last.saturating_sub(first) / step >= most {
        let limit = Limits::default().hosts;
        return Err(
            fail("stands for too many hosts").help(format!("at most {limit} in an entry, and twice that in a source"))
        );
    }
    let spell = |at: usize| if letters.is_some() { LETTERS[at..=at].into() } else { format!("{at:0width$}") };
    Ok((first..=last).step_by(step).map(spell).collect())
}
