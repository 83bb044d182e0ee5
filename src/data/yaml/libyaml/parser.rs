//! Text to events.

use std::marker::PhantomData;
use std::mem::MaybeUninit;

use unsafe_libyaml::*;

use super::c_text;

pub enum Event {
    /// The start of the stream, or either end of a document.
    Boundary,
    StreamEnd,
    Alias(String),
    /// Only a `plain` scalar has its type guessed from its text.
    Scalar {
        properties: Properties,
        text: String,
        plain: bool,
    },
    ListStart(Properties),
    MapStart(Properties),
    CollectionEnd,
}

pub struct Properties {
    pub anchor: Option<String>,
    pub tag: Option<String>,
}

pub struct SyntaxError {
    pub problem: String,
    pub offset: usize,
    /// What was being read, and where that began.
    pub context: Option<(String, usize)>,
}

pub struct Parser<'a> {
    /// On the heap because it points at itself.
    raw: *mut yaml_parser_t,
    input: PhantomData<&'a str>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Parser<'a> {
        let raw = Box::into_raw(Box::<yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` has room for a parser, and the lifetime keeps `text` alive for as long as it is read.
        unsafe {
            assert!(yaml_parser_initialize(raw).ok, "only allocation can fail");
            yaml_parser_set_encoding(raw, YAML_UTF8_ENCODING);
            yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Parser { raw, input: PhantomData }
    }

    /// The next event and its byte offset.
    pub fn next_event(&mut self) -> Result<(Event, usize), SyntaxError> {
        let mut event = MaybeUninit::uninit();
        // SAFETY: the parser is initialised. On success so is the event, which is copied and then freed once.
        unsafe {
            if !yaml_parser_parse(self.raw, event.as_mut_ptr()).ok {
                return Err(self.error());
            }
            let event = event.assume_init_mut();
            let copy = (copy_event(event), event.start_mark.index as usize);
            yaml_event_delete(event);
            Ok(copy)
        }
    }

    fn error(&self) -> SyntaxError {
        // SAFETY: the parser is initialised, and its messages are null or static C strings.
        let (parser, problem, context) = unsafe {
            let parser = &*self.raw;
            (parser, c_text(parser.problem.cast()), c_text(parser.context.cast()))
        };
        let unreadable = parser.error == YAML_READER_ERROR;
        SyntaxError {
            problem: problem.unwrap_or_default().into(),
            offset: if unreadable { parser.problem_offset } else { parser.problem_mark.index } as usize,
            context: context.map(|context| (context.into(), parser.context_mark.index as usize)),
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` allocated and initialised it, and nothing uses it afterwards.
        unsafe {
            yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<yaml_parser_t>>()));
        }
    }
}

/// # Safety
/// `event` came from the parser and has not been deleted.
unsafe fn copy_event(event: &yaml_event_t) -> Event {
    // SAFETY: the type says which member of the union is set, and the event owns the strings that it points at.
    unsafe {
        let owned = |pointer: *mut u8| c_text(pointer.cast()).map(String::from);
        let properties = |anchor, tag| Properties { anchor: owned(anchor), tag: owned(tag) };
        let data = &event.data;
        match event.type_ {
            YAML_STREAM_START_EVENT | YAML_DOCUMENT_START_EVENT | YAML_DOCUMENT_END_EVENT => Event::Boundary,
            YAML_ALIAS_EVENT => Event::Alias(owned(data.alias.anchor).unwrap_or_default()),
            YAML_SCALAR_EVENT => {
                let bytes = std::slice::from_raw_parts(data.scalar.value, data.scalar.length as usize);
                Event::Scalar {
                    properties: properties(data.scalar.anchor, data.scalar.tag),
                    text: String::from_utf8_lossy(bytes).into(),
                    plain: data.scalar.plain_implicit,
                }
            }
            YAML_SEQUENCE_START_EVENT => {
                Event::ListStart(properties(data.sequence_start.anchor, data.sequence_start.tag))
            }
            YAML_MAPPING_START_EVENT => Event::MapStart(properties(data.mapping_start.anchor, data.mapping_start.tag)),
            YAML_SEQUENCE_END_EVENT | YAML_MAPPING_END_EVENT => Event::CollectionEnd,
            _ => Event::StreamEnd,
        }
    }
}
