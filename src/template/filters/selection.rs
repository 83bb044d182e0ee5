//! Filters that apply another filter, a test or a path to each item.

use super::Family;
use crate::template::predicates;
use crate::template::python::subscript;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Text, Val, limits};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("map", map),
        ("select", |val, args| select(&val, &Path::new(None), args, true)),
        ("reject", |val, args| select(&val, &Path::new(None), args, false)),
        ("selectattr", |val, mut args| {
            select(&val, &Path::new(Some(&args.shift("attribute").required()?)), args, true)
        }),
        ("rejectattr", |val, mut args| {
            select(&val, &Path::new(Some(&args.shift("attribute").required()?)), args, false)
        }),
        ("extract", extract),
    ],
};

/// An `attribute` argument such as `'address.0.street'`.
pub struct Path {
    steps: Vec<Val>,
    /// Replaces whatever is undefined on the way.
    default: Option<Val>,
}

impl Path {
    pub fn new(attribute: Option<&Val>) -> Path {
        let step = |name: &str, path: &Text| match name.parse() {
            Ok(index) if !name.starts_with(['+', '-']) => Val::Int(index),
            _ => Val::Str(Text { text: name.into(), ..path.clone() }),
        };
        let steps = match attribute {
            Some(Val::Str(path)) => path.split('.').map(|name| step(name, path)).collect(),
            other => other.into_iter().cloned().collect(),
        };
        Path { steps, default: None }
    }

    pub fn or(self, default: Option<&Val>) -> Path {
        Path { default: default.cloned(), ..self }
    }

    pub fn follow(&self, item: &Val) -> Outcome<Val> {
        let found = self.steps.iter().try_fold(item.clone(), |item, step| {
            limits::spend(limits::MEMBER + limits::weight(&item))?;
            let found = subscript::item(&item, step)?;
            Outcome::Ok(self.default.clone().filter(|_| found.is_undefined()).unwrap_or(found))
        })?;
        limits::step_over(&found).map(|()| found)
    }
}

/// Jinja treats anything false, none included, as having no items.
fn members(val: &Val) -> Outcome<Vec<Val>> {
    if val.truth()? { val.members() } else { Ok(Vec::new()) }
}

fn map(val: Val, mut args: Args) -> Outcome<Val> {
    if args.positional.is_empty() {
        let [attribute, default] = args.bind(["attribute", "default"])?;
        let path = Path::new(Some(&attribute.required()?)).or(default.given());
        return members(&val)?.iter().map(|item| path.follow(item)).collect();
    }
    let name = args.shift("filter");
    members(&val)?
        .into_iter()
        .map(|item| limits::step().and_then(|()| super::apply(name.text()?, item, args.clone())))
        .collect()
}

fn select(val: &Val, path: &Path, mut args: Args, wanted: bool) -> Outcome<Val> {
    let name = args.shift("test");
    let mut selected = Vec::new();
    for item in members(val)? {
        let subject = path.follow(&item)?;
        let verdict = match name.optional_text()? {
            Some(name) => predicates::apply(name, subject, args.clone())?,
            None => subject,
        };
        if verdict.truth()? == wanted {
            selected.push(item);
        }
    }
    Ok(selected.into())
}

fn extract(key: Val, args: Args) -> Outcome<Val> {
    let [container, more] = args.bind(["container", "morekeys"])?;
    let mut steps = vec![key];
    match more.given() {
        Some(Val::List(keys)) => steps.extend(keys.members()?),
        other => steps.extend(other.cloned()),
    }
    Path { steps, default: None }.follow(&container.required()?)
}
