//! Python's `re`, on fancy-regex.

mod replacement;
mod translate;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, PoisonError};

use fancy_regex::{CompileError, RegexBuilder, RegexInput, RuntimeError};

pub use replacement::Replacement;
use translate::{Dollar, translate};

const BACKTRACK_LIMIT: usize = 200_000_000;
const LONGEST_PATTERN: usize = 1 << 20;
const LARGEST_PROGRAM: usize = 64 << 20;
const LONGEST_RESULT: usize = 1 << 30;
const CACHE_LIMIT: usize = 2048;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

impl From<fancy_regex::Error> for Error {
    fn from(error: fancy_regex::Error) -> Error {
        match error {
            // The position would be one in the translated pattern.
            fancy_regex::Error::ParseError(_, cause) => Error(cause.to_string()),
            fancy_regex::Error::RuntimeError(RuntimeError::BacktrackLimitExceeded | RuntimeError::StackOverflow) => {
                Error("Limit exceeded: the regular expression backtracks too much on this text".into())
            }
            fancy_regex::Error::CompileError(cause) if matches!(&*cause, CompileError::InnerError(inner) if inner.size_limit().is_some()) => {
                Error(format!(
                    "Limit exceeded: a regular expression may compile to at most {} MiB",
                    LARGEST_PROGRAM >> 20
                ))
            }
            other => Error(other.to_string()),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags {
    pub ignore_case: bool,
    pub multiline: bool,
    pub dot_all: bool,
}

/// A compiled pattern. Clones share it.
#[derive(Clone, Debug)]
pub struct Regex(Arc<Compiled>);

#[derive(Debug)]
struct Compiled {
    pattern: String,
    flags: Flags,
    /// For text with no final newline, where `$` needs no look-ahead and so no backtracking.
    plain: fancy_regex::Regex,
    exact: OnceLock<Option<fancy_regex::Regex>>,
    non_empty: OnceLock<Option<fancy_regex::Regex>>,
}

fn builder(pattern: &str, flags: Flags, dollar: Dollar) -> Result<RegexBuilder, Error> {
    if pattern.len() > LONGEST_PATTERN {
        return Err(Error(format!("Limit exceeded: a regular expression may be at most {LONGEST_PATTERN} bytes long")));
    }
    let mut builder = RegexBuilder::new(&translate(pattern, flags.multiline, dollar)?);
    builder.case_insensitive(flags.ignore_case).multi_line(flags.multiline).dot_matches_new_line(flags.dot_all);
    builder.backtrack_limit(BACKTRACK_LIMIT).delegate_size_limit(LARGEST_PROGRAM);
    Ok(builder)
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Regex, Error> {
        Regex::with_flags(pattern, Flags::default())
    }

    /// Compiles each pattern only once.
    pub fn with_flags(pattern: &str, flags: Flags) -> Result<Regex, Error> {
        static CACHE: LazyLock<Mutex<HashMap<(String, Flags), Regex>>> = LazyLock::new(Mutex::default);
        let mut cache = CACHE.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (pattern.to_owned(), flags);
        if let Some(regex) = cache.get(&key) {
            return Ok(regex.clone());
        }
        let plain = builder(pattern, flags, Dollar::AtEnd)?.build()?;
        let (exact, non_empty) = Default::default();
        let regex = Regex(Arc::new(Compiled { pattern: pattern.into(), flags, plain, exact, non_empty }));
        if cache.len() >= CACHE_LIMIT {
            cache.clear();
        }
        cache.insert(key, regex.clone());
        Ok(regex)
    }

    /// The number of groups, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.0.plain.captures_len() - 1
    }

    pub fn group_index(&self, name: &str) -> Option<usize> {
        self.0.plain.capture_names().position(|candidate| candidate == Some(name))
    }

    /// Each named group, with its number.
    pub fn group_names(&self) -> impl Iterator<Item = (&str, usize)> {
        self.0.plain.capture_names().enumerate().filter_map(|(index, name)| Some((name?, index)))
    }

    /// Whether `search` would find something.
    pub fn is_found(&self, text: &str) -> Result<bool, Error> {
        Ok(self.engine_for(text).is_match(text)?)
    }

    /// `re.search`.
    pub fn search<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, Error> {
        Match::find(self.engine_for(text), RegexInput::new(text))
    }

    /// `re.match`.
    pub fn match_start<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, Error> {
        Match::find(self.engine_for(text), RegexInput::new(text).anchored(true))
    }

    /// `re.fullmatch`.
    pub fn match_whole<'t>(&self, text: &'t str) -> Result<Option<Match<'t>>, Error> {
        Regex::with_flags(&format!(r"(?:{})\Z", self.0.pattern), self.0.flags)?.match_start(text)
    }

    /// `re.finditer`: an empty match may follow another match directly.
    pub fn find_all<'t>(&self, text: &'t str) -> impl Iterator<Item = Result<Match<'t>, Error>> {
        let mut previous = Some(None);
        std::iter::from_fn(move || {
            let found = self.find_after(text, previous.take()?).transpose()?;
            previous = found.as_ref().ok().map(|found| Some(found.range()));
            Some(found)
        })
    }

    /// `re.subn`: the new text and the number of replacements. A `count` of 0 replaces every match.
    pub fn substitute(&self, text: &str, replacement: &str, count: usize) -> Result<(String, usize), Error> {
        self.substitute_within(text, replacement, count, LONGEST_RESULT)
    }

    /// The same, with a result of at most about `most` bytes.
    pub fn substitute_within(
        &self,
        text: &str,
        replacement: &str,
        count: usize,
        most: usize,
    ) -> Result<(String, usize), Error> {
        let replacement = Replacement::parse(replacement, self)?;
        let (mut out, mut copied, mut replaced) = (String::with_capacity(text.len()), 0, 0);
        for found in self.find_all(text).take(if count == 0 { usize::MAX } else { count }) {
            let found = found?;
            out.push_str(&text[copied..found.range().start]);
            replacement.expand_into(&found, &mut out, most)?;
            copied = found.range().end;
            replaced += 1;
        }
        out.push_str(&text[copied..]);
        Ok((out, replaced))
    }

    /// `Match.expand`.
    pub fn expand(&self, found: &Match, replacement: &str) -> Result<String, Error> {
        let mut out = String::new();
        Replacement::parse(replacement, self)?.expand_into(found, &mut out, LONGEST_RESULT)?;
        Ok(out)
    }

    fn find_after<'t>(&self, text: &'t str, previous: Option<Range<usize>>) -> Result<Option<Match<'t>>, Error> {
        let mut start = previous.as_ref().map_or(0, |range| range.end);
        if previous.is_some_and(|range| range.is_empty()) {
            let Some(next) = text[start..].chars().next() else { return Ok(None) };
            if let Some(engine) = self.0.non_empty.get_or_init(|| self.compile_exact(true))
                && let Some(found) = Match::find(engine, RegexInput::new(text).from_pos(start).anchored(true))?
            {
                return Ok(Some(found));
            }
            start += next.len_utf8();
        }
        Match::find(self.engine_for(text), RegexInput::new(text).from_pos(start))
    }

    fn engine_for(&self, text: &str) -> &fancy_regex::Regex {
        if !text.ends_with('\n') || !self.0.pattern.contains('$') {
            return &self.0.plain;
        }
        self.0.exact.get_or_init(|| self.compile_exact(false)).as_ref().unwrap_or(&self.0.plain)
    }

    fn compile_exact(&self, non_empty: bool) -> Option<fancy_regex::Regex> {
        let mut builder = builder(&self.0.pattern, self.0.flags, Dollar::AlsoBeforeFinalNewline).ok()?;
        builder.find_not_empty(non_empty).build().ok()
    }
}

#[derive(Clone, Debug)]
pub struct Match<'t> {
    text: &'t str,
    groups: Vec<Option<Range<usize>>>,
}

impl<'t> Match<'t> {
    fn find(engine: &fancy_regex::Regex, input: RegexInput<'t, str>) -> Result<Option<Match<'t>>, Error> {
        let text = input.haystack();
        let groups = |captures: fancy_regex::Captures<'t, str>| {
            (0..captures.len()).map(|index| captures.get(index).map(|group| group.range())).collect()
        };
        Ok(engine.captures_input(input)?.map(|captures| Match { text, groups: groups(captures) }))
    }

    /// In bytes.
    pub fn range(&self) -> Range<usize> {
        self.group_range(0).unwrap_or_default()
    }

    pub fn as_str(&self) -> &'t str {
        &self.text[self.range()]
    }

    /// Nothing for a group that took no part in the match.
    pub fn group(&self, index: usize) -> Option<&'t str> {
        self.group_range(index).map(|range| &self.text[range])
    }

    pub fn group_range(&self, index: usize) -> Option<Range<usize>> {
        self.groups.get(index)?.clone()
    }
}

/// `re.escape`.
pub fn escape(text: &str) -> String {
    let is_special = |c| "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c);
    text.chars().flat_map(|c| is_special(c).then_some('\\').into_iter().chain([c])).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn substitutes_as_python_does() {
        for (pattern, replacement, text, expected) in [
            ("^(.*)$", r"<\1>", "a\n", "<a>\n"),
            ("(.*)", r"<\1>", "ab", "<ab><>"),
            ("x*", "-", "abxd", "-a-b--d-"),
            ("|a", "-", "a", "---"),
            ("$", "!", "a\n", "a!\n!"),
            (r"a\Z", "b", "a\n", "a\n"),
            ("(?m)a$", "b", "a\na", "b\nb"),
            (r"(?P<n>a)(b)?", r"\g<n>\2\g<1>0\n\.\\\101", "a", "aa0\n\\.\\A"),
            (r"[[a]\<[\w-.&&]", "x", "[<&", "x"),
            (r"[]^\b]+", "x", "]^\x08", "x"),
            ("{a}b{,2}", "x", "{a}bbb", "xb"),
            (r"(?<=a)(b)\1(?#note)\ \0", "x", "abb \0", "ax"),
            ("(?x) a [ #] b # c", "x", "a b", "x"),
        ] {
            let (found, _) = Regex::new(pattern).unwrap().substitute(text, replacement, 0).unwrap();
            assert_eq!(found, expected, "{pattern}");
        }
    }

    #[test]
    fn anchors_a_match() {
        let regex = Regex::new("b|bc").unwrap();
        assert!(regex.match_start("abc").unwrap().is_none());
        assert_eq!(regex.search("abc").unwrap().unwrap().range(), 1..2);
        assert_eq!(regex.match_whole("bc").unwrap().unwrap().as_str(), "bc");
    }

    #[test]
    fn refuses_what_python_refuses() {
        for pattern in ["(", "[a", r"\p{L}", "a\\"] {
            assert!(Regex::new(pattern).is_err(), "{pattern}");
        }
        for replacement in [r"\2", r"\g<x>", r"\d", "\\"] {
            assert!(Regex::new("(a)").unwrap().substitute("", replacement, 0).is_err(), "{replacement}");
        }
    }

    #[test]
    fn escaped_text_matches_itself() {
        let text = "a.b-c d#&~\n[é]";
        assert_eq!(escape("a.b-c_/"), r"a\.b\-c_/");
        assert!(Regex::new(&escape(text)).unwrap().match_whole(text).unwrap().is_some());
    }
}
