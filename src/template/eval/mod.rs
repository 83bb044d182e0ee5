//! Walks a template's tree.

mod call;
mod compose;
mod expression;
mod frame;
mod globals;
mod lipsum;
mod loops;
mod object;
mod output;
mod statement;

use std::cell::RefCell;
use std::rc::Rc;

use compose::Page;
use frame::Frame;
pub use object::Object;
use output::Output;

use super::runtime::{Context, Dict, Outcome, Val};
use super::syntax::Site;
use super::syntax::tree::Statement;

/// What lasts for one render.
struct Run<'a> {
    context: &'a Context,
    /// Keeps what has been read, so that a change to a list or a dictionary lasts as long as the render.
    variables: Dict,
    /// The frames that macros hold on to. Each also holds its macros, so they are emptied at the end.
    captured: RefCell<Vec<Rc<Frame>>>,
}

impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.captured.take().iter().for_each(|frame| frame.clear());
    }
}

/// Where a piece of a template runs.
#[derive(Clone)]
pub struct Closure {
    site: Site,
    page: Rc<Page>,
    frame: Rc<Frame>,
}

struct Eval<'a> {
    run: &'a Run<'a>,
    at: Closure,
}

pub fn run(context: &Context, site: &Site) -> Outcome<Val> {
    let run = Run { context, variables: Dict::variables(context.clone()), captured: RefCell::default() };
    let eval = Eval::start(&run, site.clone(), Frame::root(true));
    if let (true, [Statement::Emit(expression)]) = (site.template.mode.is_expression(), &site.template.body[..]) {
        return eval.expression(expression);
    }
    let mut output = Output::new(&context.engine);
    if let Err(fault) = eval.page(&mut output) {
        output.truncate(fault)?;
    }
    Ok(output::keep_final_newlines(output.finish()?, &site.template))
}

impl<'a> Eval<'a> {
    fn start(run: &'a Run<'a>, site: Site, frame: Rc<Frame>) -> Eval<'a> {
        Eval { run, at: Closure { site, page: Page::new(frame.clone()), frame } }
    }

    /// Goes to where `closure` was made, with a new frame for what gets assigned.
    fn enter(&self, closure: &Closure) -> Eval<'a> {
        Eval { run: self.run, at: Closure { frame: closure.frame.child(), ..closure.clone() } }
    }

    fn nested(&self) -> Eval<'a> {
        self.enter(&self.at)
    }

    fn closure(&self) -> Closure {
        self.run.captured.borrow_mut().push(self.at.frame.clone());
        self.at.clone()
    }

    /// What `write` puts out, as one value.
    fn capture<T>(&self, write: impl FnOnce(&mut Output) -> Outcome<T>) -> Outcome<Val> {
        let mut output = Output::new(&self.run.context.engine);
        Val::deferred(write(&mut output).and_then(|_| output.finish()))
    }
}
