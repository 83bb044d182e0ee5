//! INI files as Python's `configparser` reads them.

use std::collections::HashSet;

/// Its keys count as written in every other section.
pub const SHARED_SECTION: &str = "DEFAULT";

const DEEPEST_REFERENCE: usize = 10;
const MOST_REFERENCES: usize = 1000;
const LONGEST_VALUE: usize = 1 << 20;

#[derive(Clone, Copy, Default)]
pub struct Dialect {
    /// A `;` after a blank starts a comment.
    pub inline_comments: bool,
    /// A key needs no value.
    pub bare_keys: bool,
    pub case_sensitive: bool,
    /// What stands before any heading is the section with no name.
    pub headless: bool,
}

pub struct Ini {
    dialect: Dialect,
    pub sections: Vec<Section>,
}

pub struct Section {
    pub name: String,
    /// In bytes from the start of the text, like every offset here.
    pub offset: usize,
    pub entries: Vec<Entry>,
}

pub struct Entry {
    pub key: String,
    pub value: Option<String>,
    pub offset: usize,
    indent: usize,
    /// Since its latest line. They belong to the value only if more of it follows.
    blank_lines: usize,
}

#[derive(Debug)]
pub struct Mistake {
    pub offset: usize,
    pub message: String,
}

impl Dialect {
    fn key(self, written: &str) -> String {
        if self.case_sensitive { written.trim().into() } else { written.trim().to_lowercase() }
    }

    fn content(self, line: &str) -> &str {
        let mut comments = line.match_indices(';').filter(|&(at, _)| line[..at].ends_with(char::is_whitespace));
        let content = comments.next().filter(|_| self.inline_comments).map_or(line, |(at, _)| &line[..at]).trim();
        if content.starts_with(['#', ';']) { "" } else { content }
    }
}

impl Ini {
    pub fn parse(text: &str, dialect: Dialect) -> Result<Ini, Mistake> {
        let first = dialect.headless.then(|| Section { name: String::new(), offset: 0, entries: Vec::new() });
        let mut ini = Ini { dialect, sections: first.into_iter().collect() };
        let mut seen = HashSet::new();
        for line in text.trim_start_matches('\u{feff}').lines().flat_map(|line| line.split('\r')) {
            if line.trim().is_empty() {
                ini.last_entry().into_iter().for_each(|entry| entry.blank_lines += 1);
                continue;
            }
            let indent = line.len() - line.trim_start().len();
            let offset = line.as_ptr().addr() - text.as_ptr().addr() + indent;
            ini.add_line(dialect.content(line), indent, offset, &mut seen)
                .map_err(|message| Mistake { offset, message })?;
        }
        Ok(ini)
    }

    fn last_entry(&mut self) -> Option<&mut Entry> {
        self.sections.last_mut()?.entries.last_mut()
    }

    /// `seen` holds each section's name, alone and with each of its keys.
    fn add_line(
        &mut self,
        content: &str,
        indent: usize,
        offset: usize,
        seen: &mut HashSet<(String, Option<String>)>,
    ) -> Result<(), String> {
        if content.is_empty() {
            return Ok(());
        }
        let continued = self.last_entry().filter(|entry| indent > entry.indent);
        if let Some(Entry { value: Some(value), blank_lines, .. }) = continued {
            value.extend([&"\n".repeat(1 + std::mem::take(blank_lines)), content]);
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            if name != SHARED_SECTION && !seen.insert((name.into(), None)) {
                return Err(format!("section '{name}' already exists"));
            }
            self.sections.push(Section { name: name.into(), offset, entries: Vec::new() });
        } else {
            let section = self.sections.last_mut().ok_or("this line needs a [section] heading above it")?;
            let (key, value) = match content.split_once(['=', ':']) {
                Some((key, value)) => (self.dialect.key(key), Some(value.trim().into())),
                None if self.dialect.bare_keys => (self.dialect.key(content), None),
                None => return Err("expected key = value".into()),
            };
            if !seen.insert((section.name.clone(), Some(key.clone()))) {
                return Err(format!("Duplicate option: '{key}' in section '{}' already exists", section.name));
            }
            section.entries.push(Entry { key, value, offset, indent, blank_lines: 0 });
        }
        Ok(())
    }

    /// A section's own entries, then those that it takes from the shared one. `None` if there is no such section.
    pub fn entries<'i>(&'i self, section: &'i str) -> Option<impl Iterator<Item = &'i Entry>> {
        let named = move |name: &'i str| self.sections.iter().filter(move |section| section.name == name);
        named(section).next()?;
        let mut keys = HashSet::new();
        let all = named(section).chain(named(SHARED_SECTION)).flat_map(|section| &section.entries);
        Some(all.filter(move |entry| keys.insert(&entry.key)))
    }

    pub fn get<'i>(&'i self, section: &'i str, key: &str) -> Option<&'i Entry> {
        let key = self.dialect.key(key);
        self.entries(section)?.find(|entry| entry.key == key)
    }

    /// `%%` is a percent sign and `%(name)s` another key of the section. Any other `%` is a mistake.
    pub fn expand(&self, section: &str, value: &str) -> Result<String, String> {
        self.expand_at(section, value, 0, &mut 0)
    }

    fn expand_at(&self, section: &str, mut rest: &str, depth: usize, followed: &mut usize) -> Result<String, String> {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once('%') {
            text.push_str(before);
            if let Some(after) = after.strip_prefix('%') {
                text.push('%');
                rest = after;
                continue;
            }
            let reference = after.strip_prefix('(').and_then(|inside| inside.split_once(")s"));
            let (key, after) = reference.ok_or("'%' must be followed by '%' or '('")?;
            *followed += 1;
            if depth == DEEPEST_REFERENCE || *followed > MOST_REFERENCES || text.len() > LONGEST_VALUE {
                return Err(format!("the references to '{key}' go too deep"));
            }
            let other = self.get(section, key).and_then(|entry| entry.value.as_deref());
            let other = other.ok_or_else(|| format!("Bad value substitution: there is no option '{key}'"))?;
            text.push_str(&self.expand_at(section, other, depth + 1, followed)?);
            rest = after;
        }
        Ok(text + rest)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str, dialect: Dialect, key: &str) -> Result<String, String> {
        let ini = Ini::parse(text, dialect).map_err(|Mistake { offset, message }| format!("{offset}: {message}"))?;
        ini.expand("s", ini.get("s", key).and_then(|entry| entry.value.as_deref()).unwrap_or("-"))
    }

    #[test]
    fn values_are_continued_shared_and_expanded() {
        let text = "\u{feff}[DEFAULT]\r\nz: 9\r\nA = no\r\n[s]\r\n# note\r\nA = one ; two\r\n\r\n  %(Z)s%%";
        assert_eq!(read(text, Dialect::default(), "a").unwrap(), "one ; two\n\n9%");
        assert_eq!(read(text, Dialect { inline_comments: true, ..Dialect::default() }, "a").unwrap(), "one\n\n9%");
        assert_eq!(read(text, Dialect { case_sensitive: true, ..Dialect::default() }, "a").unwrap(), "-");
    }

    #[test]
    fn mistakes_are_named() {
        for (text, expected) in [
            ("a=1", "0: this line needs a [section] heading above it"),
            ("[s]\n a", "5: expected key = value"),
            ("[s]\n[s]", "4: section 's' already exists"),
            ("[s]\na=%(a)s", "the references to 'a' go too deep"),
            (
                &format!("[s]\na={0}\nb={1}\nc=", "%(b)s".repeat(40), "%(c)s".repeat(40)),
                "the references to 'c' go too deep",
            ),
            ("[s]\na=5%", "'%' must be followed by '%' or '('"),
        ] {
            assert_eq!(read(text, Dialect::default(), "a").unwrap_err(), expected);
        }
    }
}
