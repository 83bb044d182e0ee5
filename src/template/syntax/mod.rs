//! From text to a tree, once per text. minijinja parses; the rest makes it read what Jinja2 reads.

mod dialect;
mod literal;
mod lower;
mod lower_expression;
mod repair;
mod site;
mod size;
pub mod tree;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::HashMap;
use minijinja::machinery;

pub use dialect::{Dialect, HEADER};
use lower::Lowering;
pub use site::Site;
use tree::{Block, Name, Statement};

use crate::data::{Diagnostic, Source};

/// Where a text was written decides how it is read.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    /// A YAML string: backslashes between `{{` and `}}` are ordinary characters.
    Inline,
    File,
    Expression,
    Condition,
}

impl Mode {
    pub fn is_expression(self) -> bool {
        matches!(self, Mode::Expression | Mode::Condition)
    }

    pub fn noun(self) -> &'static str {
        if self.is_expression() { "expression" } else { "template" }
    }
}

pub struct Template {
    pub text: Arc<str>,
    pub mode: Mode,
    /// With the header's settings applied.
    pub dialect: Rc<Dialect>,
    /// The line end that Ansible puts back at the end, which a header does not change.
    pub final_newline: String,
    pub body: Vec<Statement>,
    pub blocks: Vec<Rc<Block>>,
}

#[derive(Clone)]
pub struct SyntaxError {
    diagnostic: Diagnostic,
    offset: usize,
}

impl SyntaxError {
    fn new(message: impl Into<String>, offset: usize) -> SyntaxError {
        SyntaxError { diagnostic: Diagnostic::new(message), offset }
    }
}

type Parsed = Result<Rc<Template>, SyntaxError>;

#[derive(Clone, Copy)]
struct Extensions {
    do_statement: bool,
    loop_controls: bool,
}

/// One way in which a text has been parsed.
struct Reading {
    mode: Mode,
    dialect: Rc<Dialect>,
    parsed: Parsed,
}

pub struct Cache {
    pub standard: Rc<Dialect>,
    extensions: Extensions,
    readings: RefCell<HashMap<Name, Vec<Reading>>>,
    files: RefCell<HashMap<*const Source, Arc<str>>>,
}

impl Cache {
    pub fn new(extensions: &[String]) -> Cache {
        let has = |names: [&str; 2]| extensions.iter().any(|name| names.iter().any(|end| name.trim().ends_with(end)));
        let extensions = Extensions {
            do_statement: has(["ext.do", "ExprStmtExtension"]),
            loop_controls: has(["ext.loopcontrols", "LoopControlExtension"]),
        };
        Cache { standard: Rc::default(), extensions, readings: RefCell::default(), files: RefCell::default() }
    }

    /// A file's text, copied only once.
    pub fn text_of(&self, source: &'static Source) -> Arc<str> {
        self.files.borrow_mut().entry(source).or_insert_with(|| source.text().into()).clone()
    }

    fn get(&self, text: &Arc<str>, mode: Mode, dialect: &Rc<Dialect>) -> Parsed {
        let mut readings = self.readings.borrow_mut();
        let readings = readings.entry(text.clone()).or_default();
        if let Some(known) = readings.iter().find(|known| known.mode == mode && known.dialect == *dialect) {
            return known.parsed.clone();
        }
        let parsed = parse(text, mode, dialect, self.extensions);
        readings.push(Reading { mode, dialect: dialect.clone(), parsed: parsed.clone() });
        parsed
    }
}

fn parse(text: &Arc<str>, mode: Mode, dialect: &Rc<Dialect>, extensions: Extensions) -> Parsed {
    let final_newline = &dialect.newline;
    let (dialect, start) = if mode.is_expression() { (dialect.clone(), 0) } else { dialect.read_header(text)? };
    let config = dialect.config().map_err(|message| SyntaxError::new(message, 0))?;
    size::check(text, start, mode, &config)?;
    let attempt = |source: &repair::Repaired| {
        let masked = literal::mask_backslashes(&source.text);
        let mut lowering = Lowering::new(source, &masked, mode, &dialect, extensions);
        let refusal = |error: minijinja::Error| {
            let offset = source.original_offset(error.range().map_or(0, |range| range.start));
            SyntaxError::new(error.detail().unwrap_or("invalid syntax").replace('`', "'"), offset)
        };
        let body = if mode.is_expression() {
            vec![Statement::Emit(lowering.expression(&machinery::parse_expr(&masked).map_err(refusal)?)?)]
        } else {
            lowering.body(&[machinery::parse(&masked, "", config.clone()).map_err(refusal)?])?
        };
        Ok(Rc::new(Template {
            text: text.clone(),
            mode,
            dialect: dialect.clone(),
            final_newline: final_newline.clone(),
            body,
            blocks: lowering.blocks,
        }))
    };
    attempt(&repair::Repaired::unchanged(text, start))
        .or_else(|error| repair::repair(text, start, mode, &config).map_or(Err(error), |source| attempt(&source)))
}
