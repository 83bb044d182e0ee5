//! The texts that values were read from. They stay for the whole run, so that a place in one is two numbers.

use std::fmt;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::sync::{OnceLock, RwLock};

static SOURCES: RwLock<Vec<&'static Source>> = RwLock::new(Vec::new());

#[derive(Debug)]
pub struct Source {
    id: NonZeroU32,
    path: PathBuf,
    text: String,
    secret: bool,
    /// The offset of each line feed, found when a line number is first asked for.
    line_ends: OnceLock<Vec<usize>>,
}

impl Source {
    /// `path` may be a description such as `<extra vars>`. The lines of a `secret` text are never shown.
    pub fn register(path: impl Into<PathBuf>, text: String, secret: bool) -> &'static Source {
        let mut sources = SOURCES.write().expect("registering does not panic");
        let id = NonZeroU32::MIN.saturating_add(sources.len() as u32);
        let source = Box::leak(Box::new(Source { id, path: path.into(), text, secret, line_ends: OnceLock::new() }));
        sources.push(source);
        source
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_secret(&self) -> bool {
        self.secret
    }

    /// Each line without its ending, and its byte offset. A byte order mark is skipped.
    pub fn lines(&self) -> impl Iterator<Item = (usize, &str)> {
        let lines = self.text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r'));
        lines.map(|line| (line.as_ptr().addr() - self.text.as_ptr().addr(), line))
    }

    /// The place at a byte offset.
    pub fn at(&self, offset: usize) -> Origin {
        Origin { source: self.id, offset: self.text.floor_char_boundary(offset) as u32 }
    }
}

/// A place in a source.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Origin {
    source: NonZeroU32,
    offset: u32,
}

impl Origin {
    pub fn source(self) -> &'static Source {
        SOURCES.read().expect("registering does not panic")[self.source.get() as usize - 1]
    }

    pub fn offset(self) -> usize {
        self.offset as usize
    }

    /// The whole line that this place is in.
    pub fn line(self) -> &'static str {
        let text = &self.source().text;
        text[text[..self.offset()].rfind('\n').map_or(0, |at| at + 1)..].lines().next().unwrap_or_default()
    }

    /// Both count from 1, the column in characters.
    pub fn line_and_column(self) -> (usize, usize) {
        let Source { text, line_ends, .. } = self.source();
        let ends = line_ends.get_or_init(|| memchr::memchr_iter(b'\n', text.as_bytes()).collect());
        let earlier = &ends[..ends.partition_point(|&end| end < self.offset())];
        let line_start = earlier.last().map_or(0, |end| end + 1);
        (earlier.len() + 1, text[line_start..self.offset()].chars().count() + 1)
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (line, column) = self.line_and_column();
        write!(f, "{}:{line}:{column}", self.source().path.display())
    }
}

impl fmt::Debug for Origin {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
