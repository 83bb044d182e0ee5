//! Values that only exist inside a template: macros, functions, `loop` and the like.

use std::cell::Cell;
use std::rc::Rc;

use super::loops::Position;
use super::{Closure, Frame};
use crate::template::runtime::{Args, Context, Dict, Outcome, Val, fail};
use crate::template::syntax::tree::{Macro, Name};

pub enum Object {
    Function(fn(&Context, Args) -> Outcome<Val>),
    Method(Val, Name),
    Macro(Rc<Macro>, Closure),
    Loop(Rc<Position>),
    Namespace(Dict),
    Module(Rc<Frame>),
    /// `self`.
    Blocks(Closure),
    Block {
        name: Name,
        level: usize,
        closure: Closure,
    },
    Cycler {
        items: Vec<Val>,
        position: Cell<usize>,
    },
    Joiner {
        separator: Val,
        used: Cell<bool>,
    },
    /// `x if false`, which is undefined and yet prints as nothing.
    NoElse,
}

impl Object {
    pub fn type_name(&self) -> &'static str {
        match self {
            Object::Function(_) => "function",
            Object::Method(..) => "builtin_function_or_method",
            Object::Macro(..) => "Macro",
            Object::Loop(_) => "LoopContext",
            Object::Namespace(_) => "Namespace",
            Object::Module(_) => "TemplateModule",
            Object::Blocks(_) => "TemplateReference",
            Object::Block { .. } => "BlockReference",
            Object::Cycler { .. } => "Cycler",
            Object::Joiner { .. } => "Joiner",
            Object::NoElse => "Undefined",
        }
    }

    pub fn is_callable(&self) -> bool {
        !matches!(self, Object::Namespace(_) | Object::Module(_) | Object::Blocks(_) | Object::Cycler { .. })
    }

    pub fn attribute(&self, name: &str) -> Outcome<Option<Val>> {
        Ok(match (self, name) {
            (Object::Loop(position), _) => position.attribute(name),
            (Object::Namespace(fields), _) => fields.get(&name.into())?,
            (Object::Module(exports), _) if !name.starts_with('_') => exports.own(name),
            (Object::Blocks(closure), _) => closure.block(name, 0),
            (Object::Block { name, level, closure }, "super") => closure.block(name, level + 1),
            (Object::Macro(definition, _), "name") => Some(definition.name.clone().into()),
            (Object::Macro(definition, _), "arguments") => {
                Some(Val::tuple(definition.parameters.iter().map(|(name, _)| name.clone().into())))
            }
            (Object::Cycler { items, position }, "current") => Some(items[position.get()].clone()),
            _ => None,
        })
    }

    pub fn has_method(&self, name: &str) -> bool {
        matches!((self, name), (Object::Loop(_), "cycle" | "changed") | (Object::Cycler { .. }, "next" | "reset"))
    }

    pub fn call_method(&self, name: &str, args: Args) -> Outcome<Val> {
        match (self, name) {
            (Object::Loop(position), "cycle") => position.cycle(args),
            (Object::Loop(position), "changed") => position.changed(args),
            (Object::Cycler { items, position }, "next") => {
                Ok(items[position.replace((position.get() + 1) % items.len())].clone())
            }
            (Object::Cycler { position, .. }, "reset") => {
                position.set(0);
                Ok(Val::None)
            }
            _ => fail!("'{}' object has no method '{name}'", self.type_name()),
        }
    }
}
