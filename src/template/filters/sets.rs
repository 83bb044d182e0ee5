//! Lists as sets. Ansible's order for strings changes from run to run; here items keep theirs.

use foldhash::HashSet;

use super::Family;
use super::ordering::sort_key;
use super::selection::Path;
use crate::data::Value;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("unique", unique),
        ("union", |val, args| combine(&val, args, |_, _| true)),
        ("intersect", |val, args| combine(&val, args, |in_left, in_right| in_left && in_right)),
        ("difference", |val, args| combine(&val, args, |_, in_right| !in_right)),
        ("symmetric_difference", |val, args| combine(&val, args, |in_left, in_right| in_left != in_right)),
    ],
};

/// What an item is recognised by. Unlike in Python, lists and dictionaries can be hashed too.
pub fn identity(item: &Val) -> Outcome<Value> {
    if item.is_sequence() || matches!(item, Val::Dict(_)) { item.to_data() } else { item.to_key() }
}

pub fn set_of(val: &Val) -> Outcome<HashSet<Value>> {
    val.items()?.iter().map(identity).collect()
}

fn unique(val: Val, args: Args) -> Outcome<Val> {
    let [case_sensitive, attribute] = args.bind(["case_sensitive", "attribute"])?;
    let (path, items) = (Path::new(attribute.given()), val.items()?);
    // Ansible compares exactly once it meets an item that Python cannot hash.
    let has_containers =
        attribute.given().is_none() && items.iter().any(|item| matches!(item, Val::List(_) | Val::Dict(_)));
    let case_sensitive = case_sensitive.flag()? || has_containers;
    let (mut seen, mut kept) = (HashSet::default(), Vec::new());
    for item in items {
        if seen.insert(identity(&sort_key(&item, &path, case_sensitive)?)?) {
            kept.push(item);
        }
    }
    Ok(kept.into())
}

fn combine(left: &Val, args: Args, keeps: fn(bool, bool) -> bool) -> Outcome<Val> {
    let right = args.only("b")?;
    let (mut in_left, mut in_right) = (set_of(left)?, set_of(&right)?);
    let mut kept = Vec::new();
    for item in left.items()?.into_iter().chain(right.items()?) {
        let identity = identity(&item)?;
        let found = (in_left.remove(&identity), in_right.remove(&identity));
        if found != (false, false) && keeps(found.0, found.1) {
            kept.push(item);
        }
    }
    // Python's sets give small numbers back in ascending order, and playbooks have come to expect it.
    if kept.iter().all(|item| matches!(item, Val::Int(_))) {
        kept.sort_by_key(Val::as_int);
    }
    Ok(kept.into())
}
