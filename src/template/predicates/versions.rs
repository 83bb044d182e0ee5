//! `version`, in its four schemes.

use std::cmp::Ordering;

use num_bigint::BigInt;

use super::Family;
use crate::compat::regex::{Match, Regex};
use crate::template::python::number::parse_int;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Fault, Outcome, Val, fail, fault, limits};

pub const FAMILY: Family =
    Family { collections: BUILTIN, members: &[("version", version), ("version_compare", version)] };

const OPERATORS: [&str; 14] = ["eq", "==", "=", "lt", "<", "le", "<=", "gt", ">", "ge", ">=", "ne", "!=", "<>"];

fn version(val: &Val, args: Args) -> Outcome<bool> {
    let [other, operator, strict, scheme] = args.bind(["version", "operator", "strict", "version_type"])?;
    if strict.given().is_some() && scheme.given().is_some() {
        fail!("Cannot specify both 'strict' and 'version_type'");
    }
    if !val.truth()? {
        fail!("Input version value cannot be empty");
    }
    if !other.flag()? {
        fail!("Version parameter to compare against cannot be empty");
    }
    let scheme =
        if strict.flag()? { "strict" } else { scheme.choice(&["loose", "strict", "semver", "semantic", "pep440"])? };
    let (operator, a, b) = (operator.choice(&OPERATORS)?, val.to_text()?, other.required()?.to_text()?);
    limits::check_items(a.len() + b.len())?;
    let order = match scheme {
        "loose" => compare_loosely(&a, &b),
        "strict" => strict_key(&a).and_then(|a| Ok(a.cmp(&strict_key(&b)?))),
        "pep440" => pep440_key(&a).and_then(|a| Ok(a.cmp(&pep440_key(&b)?))),
        _ => semantic(&a).and_then(|a| Ok(a.cmp_precedence(&semantic(&b)?))),
    };
    let order = order.map_err(|fault| fault!("Version comparison failed: {}", fault.message()))?;
    Ok(match operator {
        "eq" | "==" | "=" => order.is_eq(),
        "lt" | "<" => order.is_lt(),
        "le" | "<=" => order.is_le(),
        "gt" | ">" => order.is_gt(),
        "ge" | ">=" => order.is_ge(),
        _ => order.is_ne(),
    })
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Word(String),
    Number(BigInt),
}

impl Part {
    fn read(text: &str) -> Part {
        let number = parse_int(text, 10).filter(|_| text.bytes().all(|byte| byte.is_ascii_digit()));
        number.map_or_else(|| Part::Word(text.into()), Part::Number)
    }
}

/// Runs of digits, of lower-case letters and of anything else; dots only separate.
fn loose_parts(text: &str) -> Vec<Part> {
    let class = |byte: &u8| (byte.is_ascii_digit(), byte.is_ascii_lowercase());
    let runs = text.split('.').flat_map(|piece| piece.as_bytes().chunk_by(|a, b| class(a) == class(b)));
    runs.map(|run| Part::read(&String::from_utf8_lossy(run))).collect()
}

fn compare_loosely(a: &str, b: &str) -> Outcome<Ordering> {
    let (a, b) = (loose_parts(a), loose_parts(b));
    match a.iter().zip(&b).find(|(a, b)| a != b) {
        Some((Part::Word(_), Part::Number(_))) => fail!("'<' not supported between instances of 'str' and 'int'"),
        Some((Part::Number(_), Part::Word(_))) => fail!("'<' not supported between instances of 'int' and 'str'"),
        _ => Ok(a.cmp(&b)),
    }
}

fn invalid(text: &str) -> Fault {
    fault!("invalid version number '{text}'")
}

fn semantic(text: &str) -> Outcome<semver::Version> {
    text.parse().map_err(|_| invalid(text))
}

fn number(found: &Match, group: usize) -> BigInt {
    found.group(group).and_then(|digits| parse_int(digits, 10)).unwrap_or_default()
}

fn strict_key(text: &str) -> Outcome<impl Ord + use<>> {
    let found =
        Regex::new(r"(\d+)\.(\d+)(?:\.(\d+))?(?:([ab])(\d+))?")?.match_whole(text)?.ok_or_else(|| invalid(text))?;
    Ok(([1, 2, 3].map(|group| number(&found, group)), found.group(4).unwrap_or("final").to_owned(), number(&found, 5)))
}

const PEP440: &str = r"(?x) v? (?: (\d+) ! )? (\d+ (?: \.\d+ )*)                   # 1 epoch, 2 release
    (?: [-_.]? (alpha|a|beta|b|preview|pre|c|rc) [-_.]? (\d+)? )?              # 3 and 4 pre-release
    ( - (\d+) | [-_.]? (?: post|rev|r ) [-_.]? (\d+)? )?                       # 5 to 7 post-release
    ( [-_.]? dev [-_.]? (\d+)? )?                                              # 8 and 9 development
    (?: \+ ([a-z0-9]+ (?: [-_.] [a-z0-9]+ )*) )?                               # 10 local
";

fn pep440_key(text: &str) -> Outcome<impl Ord + use<>> {
    let lowered = text.trim().to_lowercase();
    let found = Regex::new(PEP440)?.match_whole(&lowered)?.ok_or_else(|| invalid(text))?;
    let mut release: Vec<_> = found.group(2).unwrap_or_default().split('.').map(Part::read).collect();
    while release.pop_if(|part| *part == Part::Number(BigInt::ZERO)).is_some() {}
    let post = found.group(5).map(|_| number(&found, 6) + number(&found, 7));
    let is_development = found.group(8).is_some();
    let stage = match found.group(3) {
        None if is_development && post.is_none() => 0,
        Some("a" | "alpha") => 1,
        Some("b" | "beta") => 2,
        Some(_) => 3,
        None => 4,
    };
    let local: Vec<_> =
        found.group(10).into_iter().flat_map(|local| local.split(['-', '_', '.'])).map(Part::read).collect();
    Ok((number(&found, 1), release, stage, number(&found, 4), post, !is_development, number(&found, 9), local))
}
