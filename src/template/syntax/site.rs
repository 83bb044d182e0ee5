//! A template together with the place where it was written.

use std::rc::Rc;
use std::sync::Arc;

use super::{Cache, Dialect, Mode, Template};
use crate::data::{Origin, Source};
use crate::template::runtime::{Fault, Outcome};

#[derive(Clone)]
pub struct Site {
    pub template: Rc<Template>,
    pub origin: Option<Origin>,
}

impl Site {
    pub fn compile(
        cache: &Cache,
        text: &Arc<str>,
        origin: Option<Origin>,
        mode: Mode,
        dialect: &Rc<Dialect>,
    ) -> Outcome<Site> {
        cache.get(text, mode, dialect).map(|template| Site { template, origin }).map_err(|error| {
            let mut diagnostic = error.diagnostic.context(format_args!("Syntax error in {}", mode.noun()));
            if mode.is_expression() && diagnostic.help.is_none() && dialect.occurs_in(text) {
                diagnostic = diagnostic.help("this is an expression already, so leave out the {{ and }}");
            }
            Fault::explained(diagnostic.at(origin.map(|origin| locate(origin, text, error.offset))))
        })
    }

    pub fn of_file(cache: &Cache, source: &'static Source, dialect: &Rc<Dialect>) -> Outcome<Site> {
        Site::compile(cache, &cache.text_of(source), Some(source.at(0)), Mode::File, dialect)
    }

    pub fn locate(&self, offset: u32) -> Option<Origin> {
        self.origin.map(|origin| locate(origin, &self.template.text, offset as usize))
    }
}

/// Finds an offset of `text` in its source, where quoting and indentation may have added characters.
fn locate(origin: Origin, text: &str, offset: usize) -> Origin {
    const NEARBY: usize = 2000;
    let source = &origin.source().text()[origin.offset()..];
    let offset = text.floor_char_boundary(offset);
    let align = || {
        let nearby = &source[..source.floor_char_boundary(NEARBY + 2 * text.len())];
        if let Some(start) = nearby.find(text) {
            return Some(start + offset);
        }
        let first_word = text.split(|c: char| c.is_whitespace() || "'\"\\".contains(c)).find(|word| !word.is_empty());
        let start = nearby.find(first_word?)?;
        let mut written = nearby[start..].char_indices();
        let wanted = text.get(text.find(first_word?)?..text.ceil_char_boundary(offset + 1))?;
        let mut found = 0;
        for wanted in wanted.chars().filter(|c| !c.is_whitespace()) {
            (found, _) = written.find(|&(_, c)| c == wanted)?;
        }
        Some(start + found)
    };
    origin.source().at(origin.offset() + align().unwrap_or(0))
}
