//! `for`, and the `loop` variable.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::statement::Flow;
use super::{Closure, Eval, Object, Output};
use crate::template::python::compare::equal;
use crate::template::runtime::{Args, Fault, Outcome, Val, fail, limits};
use crate::template::syntax::tree::{ForLoop, Name};

pub struct Position {
    items: Vec<Val>,
    index: Cell<usize>,
    depth: usize,
    /// What `loop.changed` was last called with.
    last_seen: RefCell<Option<Val>>,
    recursion: Option<(Rc<ForLoop>, Closure)>,
}

impl Position {
    pub fn attribute(&self, name: &str) -> Option<Val> {
        let (index, length) = (self.index.get(), self.items.len());
        let neighbour = |index: usize, which: &str| {
            let missing = || Val::Fault(Fault::undefined(format!("there is no {which} item")));
            self.items.get(index).cloned().unwrap_or_else(missing)
        };
        Some(match name {
            "index0" => index.into(),
            "index" => (index + 1).into(),
            "revindex" => (length - index).into(),
            "revindex0" => (length - index - 1).into(),
            "first" => (index == 0).into(),
            "last" => (index + 1 == length).into(),
            "length" => length.into(),
            "depth0" => self.depth.into(),
            "depth" => (self.depth + 1).into(),
            "previtem" => neighbour(index.wrapping_sub(1), "previous"),
            "nextitem" => neighbour(index + 1, "next"),
            _ => return None,
        })
    }

    pub fn cycle(&self, args: Args) -> Outcome<Val> {
        match args.rest()? {
            choices if choices.is_empty() => fail!("no items for cycling given"),
            choices => Ok(choices[self.index.get() % choices.len()].clone()),
        }
    }

    pub fn changed(&self, args: Args) -> Outcome<Val> {
        let current = Val::tuple(args.rest()?);
        let previous = self.last_seen.replace(Some(current.clone()));
        Ok((!previous.map_or(Ok(false), |previous| equal(&previous, &current))?).into())
    }
}

impl Eval<'_> {
    pub fn run_loop(&self, each: &Rc<ForLoop>, items: &Val, depth: usize, output: &mut Output) -> Outcome<()> {
        let items = self.selected(each, items.members()?)?;
        if items.is_empty() {
            return self.nested().body(&each.otherwise, output).map(drop);
        }
        let recursion = each.recursive.then(|| (each.clone(), self.closure()));
        let position = Rc::new(Position { items, index: Cell::new(0), depth, last_seen: None.into(), recursion });
        let (name, variable) = (Name::from("loop"), Val::from(Object::Loop(position.clone())));
        for (index, item) in position.items.iter().enumerate() {
            position.index.set(index);
            let inner = self.nested();
            inner.at.frame.set(name.clone(), variable.clone());
            inner.assign(&each.target, item.clone())?;
            if inner.body(&each.body, output)? == Flow::Break {
                break;
            }
        }
        Ok(())
    }

    fn selected(&self, each: &ForLoop, items: Vec<Val>) -> Outcome<Vec<Val>> {
        let Some(condition) = &each.condition else { return Ok(items) };
        let (inner, mut selected) = (self.nested(), Vec::new());
        for item in items {
            inner.assign(&each.target, item.clone())?;
            if inner.holds(condition)? {
                selected.push(item);
            }
        }
        Ok(selected)
    }

    /// `loop(items)`.
    pub fn recurse(&self, position: &Position, items: &Val) -> Outcome<Val> {
        let Some((each, closure)) = &position.recursion else {
            fail!("The loop must be marked 'recursive' to call it recursively.");
        };
        let _level = limits::descend()?;
        self.capture(|output| self.enter(closure).run_loop(each, items, position.depth + 1, output))
    }
}
