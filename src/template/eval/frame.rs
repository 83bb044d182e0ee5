//! The names that a template assigns itself.

use std::cell::RefCell;
use std::rc::Rc;

use crate::template::runtime::Val;
use crate::template::syntax::tree::Name;

pub struct Frame {
    names: RefCell<Vec<(Name, Val)>>,
    parent: Option<Rc<Frame>>,
    /// An import without context cannot see the play's variables.
    pub sees_variables: bool,
}

impl Frame {
    pub fn root(sees_variables: bool) -> Rc<Frame> {
        Rc::new(Frame { names: RefCell::default(), parent: None, sees_variables })
    }

    pub fn child(self: &Rc<Self>) -> Rc<Frame> {
        Rc::new(Frame { names: RefCell::default(), parent: Some(self.clone()), sees_variables: self.sees_variables })
    }

    pub fn get(&self, name: &str) -> Option<Val> {
        std::iter::successors(Some(self), |frame| frame.parent.as_deref()).find_map(|frame| frame.own(name))
    }

    pub fn own(&self, name: &str) -> Option<Val> {
        self.names.borrow().iter().find(|(candidate, _)| &**candidate == name).map(|(_, val)| val.clone())
    }

    pub fn set(&self, name: Name, val: Val) {
        let mut names = self.names.borrow_mut();
        match names.iter_mut().find(|(candidate, _)| *candidate == name) {
            Some((_, old)) => *old = val,
            None => names.push((name, val)),
        }
    }

    pub fn clear(&self) {
        self.names.take();
    }
}
