//! Filters that sort or group. They ignore the case of strings unless told otherwise.

use super::Family;
use super::selection::Path;
use crate::template::python::compare;
use crate::template::python::methods::dict::usable_pairs;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Fault, Outcome, Val};
use crate::template::syntax::tree::Comparison;

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("sort", sort),
        ("dictsort", sort_dictionary),
        ("groupby", group),
        ("min", |val, args| extreme(&val, args, Comparison::Less)),
        ("max", |val, args| extreme(&val, args, Comparison::Greater)),
    ],
};

pub fn sort_key(item: &Val, path: &Path, case_sensitive: bool) -> Outcome<Val> {
    let key = path.follow(item)?;
    Ok(key.as_str().filter(|_| !case_sensitive).map(|text| text.to_lowercase().into()).unwrap_or(key))
}

fn keyed(items: Vec<Val>, key: impl Fn(&Val) -> Outcome<Val>) -> Outcome<Vec<(Val, Val)>> {
    items.into_iter().map(|item| Ok((key(&item)?, item))).collect()
}

fn sorted(keyed: Vec<(Val, Val)>, reverse: bool) -> Outcome<Val> {
    Ok(compare::sort(keyed, reverse)?.into_iter().map(|(_, item)| item).collect())
}

fn sort(val: Val, args: Args) -> Outcome<Val> {
    let [reverse, case_sensitive, attribute] = args.bind(["reverse", "case_sensitive", "attribute"])?;
    let paths: Vec<Path> = match attribute.text() {
        Ok(names) => names.split(',').map(|name| Path::new(Some(&name.into()))).collect(),
        Err(_) => vec![Path::new(attribute.given())],
    };
    let case_sensitive = case_sensitive.flag()?;
    let key = |item: &Val| paths.iter().map(|path| sort_key(item, path, case_sensitive)).collect();
    sorted(keyed(val.items()?, key)?, reverse.flag()?)
}

fn sort_dictionary(val: Val, args: Args) -> Outcome<Val> {
    let [case_sensitive, by, reverse] = args.bind(["case_sensitive", "by", "reverse"])?;
    let path = Path::new(Some(&Val::Int((by.choice(&["key", "value"])? == "value").into())));
    let pairs = usable_pairs(val.expect_dict()?)?.members()?;
    sorted(keyed(pairs, |pair| sort_key(pair, &path, case_sensitive.flag()?))?, reverse.flag()?)
}

fn group(val: Val, args: Args) -> Outcome<Val> {
    let [attribute, default, case_sensitive] = args.bind(["attribute", "default", "case_sensitive"])?;
    let path = Path::new(Some(&attribute.required()?)).or(default.given());
    let mut groups: Vec<(Val, Vec<Val>)> = Vec::new();
    for (key, item) in compare::sort(keyed(val.items()?, |item| sort_key(item, &path, case_sensitive.flag()?))?, false)?
    {
        match groups.last_mut() {
            Some((last, members)) if compare::equal(last, &key)? => members.push(item),
            _ => groups.push((key, vec![item])),
        }
    }
    groups.into_iter().map(|(_, members)| Ok(Val::tuple([path.follow(&members[0])?, members.into()]))).collect()
}

fn extreme(val: &Val, args: Args, beats: Comparison) -> Outcome<Val> {
    let [case_sensitive, attribute] = args.bind(["case_sensitive", "attribute"])?;
    let path = Path::new(attribute.given());
    let mut candidates = keyed(val.items()?, |item| sort_key(item, &path, case_sensitive.flag()?))?.into_iter();
    let first = candidates.next().ok_or_else(|| Fault::undefined("No aggregated item, sequence was empty."))?;
    let better =
        |best: (Val, Val), next: (Val, Val)| Ok(if compare::holds(beats, &next.0, &best.0)? { next } else { best });
    candidates.try_fold(first, better).map(|(_, item)| item)
}
