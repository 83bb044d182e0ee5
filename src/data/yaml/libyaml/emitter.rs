//! Events to text.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;
use std::ptr::{null, null_mut};

use unsafe_libyaml::*;

use super::super::Style;
use super::c_text;
use crate::data::{Diagnostic, Result};

/// Whether a scalar reads back with the right type if its tag is left out.
pub struct Implicit {
    pub plain: bool,
    pub quoted: bool,
}

pub struct Emitter {
    /// Both are on the heap because libyaml holds pointers to them.
    raw: *mut yaml_emitter_t,
    output: *mut Vec<u8>,
}

/// Fills in an event and hands it over. The emitter frees it, whether or not it accepts it.
macro_rules! emit {
    ($emitter:expr, $initialize:ident $(, $argument:expr)*) => {{
        let mut event = MaybeUninit::uninit();
        // SAFETY: the initialisers copy what their arguments point at, and only a filled event is emitted.
        let accepted = unsafe {
            $initialize(event.as_mut_ptr() $(, $argument)*).ok
                && yaml_emitter_emit($emitter.raw, event.as_mut_ptr()).ok
        };
        if accepted { Ok(()) } else { Err($emitter.error()) }
    }};
}

impl Emitter {
    /// Opens a stream with one document.
    pub fn start(style: &Style) -> Result<Emitter> {
        let raw = Box::into_raw(Box::<yaml_emitter_t>::new_uninit()).cast();
        let emitter = Emitter { raw, output: Box::into_raw(Box::default()) };
        let number = |option: Option<usize>| option.map_or(0, |number| number.try_into().unwrap_or(i32::MAX));
        // SAFETY: `raw` has room for an emitter, and `output` lives as long as it does.
        unsafe {
            assert!(yaml_emitter_initialize(raw).ok, "only allocation can fail");
            yaml_emitter_set_output(raw, append, emitter.output.cast());
            yaml_emitter_set_canonical(raw, style.canonical);
            yaml_emitter_set_unicode(raw, style.allow_unicode);
            yaml_emitter_set_indent(raw, number(style.indent));
            yaml_emitter_set_width(raw, number(style.width));
        }
        emit!(emitter, yaml_stream_start_event_initialize, YAML_UTF8_ENCODING)?;
        emit!(
            emitter,
            yaml_document_start_event_initialize,
            null_mut(),
            null_mut(),
            null_mut(),
            !style.explicit_start
        )?;
        Ok(emitter)
    }

    pub fn finish(self, style: &Style) -> Result<String> {
        emit!(self, yaml_document_end_event_initialize, !style.explicit_end)?;
        emit!(self, yaml_stream_end_event_initialize)?;
        // SAFETY: the stream is closed, so nothing writes to the output any more.
        Ok(String::from_utf8_lossy(unsafe { &*self.output }).into())
    }

    /// `style` is the character that opens the scalar. libyaml picks another if the text cannot be written that way.
    pub fn scalar(&mut self, tag: &CStr, text: &str, implicit: Implicit, style: Option<char>) -> Result<()> {
        let length = i32::try_from(text.len()).map_err(|_| Diagnostic::new("a string is too long for YAML"))?;
        let style = match style {
            Some('\'') => YAML_SINGLE_QUOTED_SCALAR_STYLE,
            Some('"') => YAML_DOUBLE_QUOTED_SCALAR_STYLE,
            Some('|') => YAML_LITERAL_SCALAR_STYLE,
            Some('>') => YAML_FOLDED_SCALAR_STYLE,
            _ => YAML_PLAIN_SCALAR_STYLE,
        };
        let (tag, text) = (tag.as_ptr().cast(), text.as_ptr());
        emit!(self, yaml_scalar_event_initialize, null(), tag, text, length, implicit.plain, implicit.quoted, style)
    }

    pub fn start_list(&mut self, anchor: Option<&CStr>, flow: bool) -> Result<()> {
        let style = if flow { YAML_FLOW_SEQUENCE_STYLE } else { YAML_BLOCK_SEQUENCE_STYLE };
        emit!(
            self,
            yaml_sequence_start_event_initialize,
            pointer(anchor),
            pointer(Some(c"tag:yaml.org,2002:seq")),
            true,
            style
        )
    }

    pub fn end_list(&mut self) -> Result<()> {
        emit!(self, yaml_sequence_end_event_initialize)
    }

    pub fn start_map(&mut self, anchor: Option<&CStr>, flow: bool) -> Result<()> {
        let style = if flow { YAML_FLOW_MAPPING_STYLE } else { YAML_BLOCK_MAPPING_STYLE };
        emit!(
            self,
            yaml_mapping_start_event_initialize,
            pointer(anchor),
            pointer(Some(c"tag:yaml.org,2002:map")),
            true,
            style
        )
    }

    pub fn end_map(&mut self) -> Result<()> {
        emit!(self, yaml_mapping_end_event_initialize)
    }

    pub fn alias(&mut self, anchor: &CStr) -> Result<()> {
        emit!(self, yaml_alias_event_initialize, pointer(Some(anchor)))
    }

    fn error(&self) -> Diagnostic {
        // SAFETY: the emitter is initialised, and its message is null or a static C string.
        let problem = unsafe { c_text((&*self.raw).problem.cast()) };
        Diagnostic::new(format!("cannot write YAML: {}", problem.unwrap_or_default()))
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: `start` allocated and initialised both, and nothing uses them afterwards.
        unsafe {
            yaml_emitter_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<yaml_emitter_t>>()));
            drop(Box::from_raw(self.output));
        }
    }
}

fn pointer(text: Option<&CStr>) -> *const u8 {
    text.map_or(null(), |text| text.as_ptr().cast())
}

/// # Safety
/// `output` is an emitter's output, and `bytes` points at `length` bytes.
unsafe fn append(output: *mut c_void, bytes: *mut u8, length: u64) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { (*output.cast::<Vec<u8>>()).extend_from_slice(std::slice::from_raw_parts(bytes, length as usize)) };
    1
}
