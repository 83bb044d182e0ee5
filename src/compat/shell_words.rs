//! Python's `shlex`. The shlex crate differs where it matters: it reads `#` as a comment, and quotes differently.

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum SplitError {
    #[error("No closing quotation")]
    UnclosedQuote,
    #[error("No escaped character")]
    TrailingBackslash,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comments {
    /// `#` is an ordinary character.
    Keep,
    /// An unquoted `#` hides the rest of its line.
    Drop,
}

/// `shlex.split`.
pub fn split(text: &str, comments: Comments) -> Result<Vec<String>, SplitError> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut chars = text.chars();
    while let Some(c) = chars.next() {
        match c {
            ' ' | '\t' | '\r' | '\n' => words.extend(word.take()),
            '#' if comments == Comments::Drop => {
                chars.find(|&c| c == '\n');
                words.extend(word.take());
            }
            '\\' => word.get_or_insert_default().push(chars.next().ok_or(SplitError::TrailingBackslash)?),
            '\'' | '"' => read_quoted(&mut chars, c, word.get_or_insert_default())?,
            c => word.get_or_insert_default().push(c),
        }
    }
    words.extend(word);
    Ok(words)
}

fn read_quoted(chars: &mut std::str::Chars, quote: char, word: &mut String) -> Result<(), SplitError> {
    loop {
        match chars.next().ok_or(SplitError::UnclosedQuote)? {
            c if c == quote => return Ok(()),
            '\\' if quote == '"' => match chars.next().ok_or(SplitError::TrailingBackslash)? {
                c @ ('"' | '\\') => word.push(c),
                c => word.extend(['\\', c]),
            },
            c => word.push(c),
        }
    }
}

/// `shlex.quote`: one word for a POSIX shell, whatever it holds.
pub fn quote(word: &str) -> String {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_@%+=:,./-".contains(c)) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r#"'"'"'"#))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splits_as_python_does() {
        let words = split(r#"a\ b "c \" \n" '' x#y"#, Comments::Keep).unwrap();
        assert_eq!(words, ["a b", r#"c " \n"#, "", "x#y"]);
        assert_eq!(split("a '#' b#c d", Comments::Drop).unwrap(), ["a", "#", "b"]);
        assert_eq!(split("'open", Comments::Keep), Err(SplitError::UnclosedQuote));
    }

    #[test]
    fn a_quoted_word_reads_back() {
        for word in ["", "plain", "it's $(x) \"y\"\n"] {
            assert_eq!(split(&quote(word), Comments::Drop).unwrap(), [word]);
        }
    }
}
