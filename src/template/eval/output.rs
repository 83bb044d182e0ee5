//! Collects what a template puts out. One piece keeps its type; several become text.

use crate::template::runtime::{Engine, Exporter, Fault, Outcome, Text, Val, limits};
use crate::template::syntax::Template;

pub struct Output<'a> {
    engine: &'a Engine,
    pieces: Vec<Val>,
    bytes: usize,
}

impl Output<'_> {
    pub fn new(engine: &Engine) -> Output<'_> {
        Output { engine, pieces: Vec::new(), bytes: 0 }
    }

    pub fn push(&mut self, val: Val) -> Outcome<()> {
        match val {
            Val::None => return Ok(()),
            Val::Fault(fault) if !self.engine.is_lenient() => return Err(fault),
            _ => {}
        }
        self.bytes += val.as_str().map_or(0, str::len);
        self.pieces.push(val);
        limits::check_text(self.bytes + self.pieces.len() * size_of::<Val>())
    }

    /// Ends the output early, with a note if the render is lenient.
    pub fn truncate(&mut self, fault: Fault) -> Outcome<()> {
        self.push(Val::deferred(Err(fault))?)?;
        self.push(Val::Fault(Fault::undefined("template potentially truncated")))
    }

    pub fn finish(mut self) -> Outcome<Val> {
        if self.pieces.len() <= 1 {
            return Ok(self.pieces.pop().unwrap_or_default());
        }
        let mut text = String::with_capacity(self.bytes);
        for piece in &self.pieces {
            match piece {
                Val::Str(piece) => text.push_str(piece),
                Val::Bytes(bytes) => text.push_str(&String::from_utf8_lossy(bytes)),
                Val::List(_) | Val::Tuple(_) | Val::Dict(_) | Val::Omit | Val::Fault(_) => {
                    let exported = Exporter::bounded(Exporter::judged_by(self.engine).export(piece)?)?;
                    text.extend(exported.map(|value| value.to_string()));
                }
                _ => text.push_str(&piece.to_text()?),
            }
            limits::check_text(text.len())?;
        }
        Ok(text.into())
    }
}

/// Jinja drops a final newline and `trim_blocks` may drop more, but Ansible ends a text as its template ends.
pub fn keep_final_newlines(result: Val, template: &Template) -> Val {
    let Val::Str(text) = &result else { return result };
    let count = |text: &str| text.len() - text.trim_end_matches('\n').len();
    match count(&template.text).saturating_sub(count(text)) {
        0 => result,
        lost => {
            Val::Str(Text { text: (text.to_string() + &template.final_newline.repeat(lost)).into(), ..text.clone() })
        }
    }
}
