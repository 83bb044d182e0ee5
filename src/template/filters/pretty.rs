//! `pprint`. Ansible's lists and dictionaries print on one line, so only a long string is laid out.

use crate::compat::text::{lines, str_repr};
use crate::template::runtime::{Outcome, Val};

const WIDTH: usize = 80;

pub fn print(val: &Val) -> Outcome<String> {
    let flat = val.repr()?;
    Ok(val.as_str().filter(|_| flat.chars().count() > WIDTH).map_or(flat, long_string))
}

/// Adjacent literals, broken at line ends and after spaces.
fn long_string(text: &str) -> String {
    let (mut pieces, mut left) = (Vec::new(), text.len());
    for line in lines(text, true) {
        let mut piece = String::new();
        for word in words(line) {
            left -= word.len();
            let brackets = if left == 0 { 2 } else { 1 };
            if brackets + str_repr(&[&piece, word].concat()).chars().count() > WIDTH && !piece.is_empty() {
                pieces.push(str_repr(&std::mem::take(&mut piece)));
            }
            piece.push_str(word);
        }
        pieces.push(str_repr(&piece));
    }
    if pieces.len() == 1 { str_repr(text) } else { format!("({})", pieces.join("\n ")) }
}

/// Each with the spaces after it.
fn words(mut rest: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let after = rest.trim_start_matches(|c: char| !c.is_whitespace()).trim_start();
        let word = &std::mem::replace(&mut rest, after);
        Some(&word[..word.len() - after.len()]).filter(|word| !word.is_empty())
    })
}
