//! `textwrap.wrap`, for one line.

pub struct Wrapper {
    pub width: usize,
    pub break_long_words: bool,
    pub break_on_hyphens: bool,
}

fn length(text: &str) -> usize {
    text.chars().count()
}

fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

impl Wrapper {
    /// The width must be positive.
    pub fn wrap(&self, text: &str) -> Vec<String> {
        let mut pending = self.chunks(text);
        pending.reverse();
        let mut lines = Vec::new();
        while !pending.is_empty() {
            pending.pop_if(|chunk| !lines.is_empty() && is_blank(chunk));
            let (mut line, mut room) = (Vec::new(), self.width);
            while let Some(chunk) = pending.pop_if(|chunk| chunk.chars().nth(room).is_none()) {
                room -= length(chunk);
                line.push(chunk);
            }
            if let Some(long) = pending.pop_if(|chunk| chunk.chars().nth(self.width).is_some()) {
                let (head, tail) = long.split_at(self.cut(long, room, line.is_empty()));
                line.push(head);
                pending.extend(Some(tail).filter(|tail| !tail.is_empty()));
            }
            line.pop_if(|chunk| is_blank(chunk));
            lines.extend((!line.is_empty()).then(|| line.concat()));
        }
        lines
    }

    /// How much of a word that fits on no line goes on this one.
    fn cut(&self, word: &str, room: usize, line_is_empty: bool) -> usize {
        if !self.break_long_words {
            return if line_is_empty { word.len() } else { 0 };
        }
        let end = word.char_indices().nth(room).map_or(word.len(), |(at, _)| at);
        let hyphen = word[..end].rfind('-').filter(|&at| self.break_on_hyphens && word[..at].contains(|c| c != '-'));
        hyphen.map_or(end, |at| at + 1)
    }

    /// Runs of spaces and of other characters; a hyphen between letters also ends one.
    fn chunks<'a>(&self, text: &'a str) -> Vec<&'a str> {
        let (offsets, chars): (Vec<usize>, Vec<char>) = text.char_indices().unzip();
        let is_letter = |index: usize| chars.get(index).is_some_and(|&c| c == '_' || c.is_alphabetic());
        let is_hyphen = |index: usize| chars.get(index) == Some(&'-');
        let follows_hyphen = |index: usize| {
            let before = |distance| index.wrapping_sub(distance);
            is_hyphen(before(1))
                && is_letter(before(2))
                && (is_letter(before(3)) || is_hyphen(before(3)) && is_letter(before(4)))
                && is_letter(index)
                && is_letter(index + 1 + usize::from(is_hyphen(index + 1)))
        };
        let starts_chunk = |&index: &usize| {
            index == 0
                || chars[index].is_ascii_whitespace() != chars[index - 1].is_ascii_whitespace()
                || self.break_on_hyphens && follows_hyphen(index)
        };
        let bounds: Vec<_> =
            (0..chars.len()).filter(starts_chunk).map(|index| offsets[index]).chain([text.len()]).collect();
        bounds.windows(2).map(|pair| &text[pair[0]..pair[1]]).collect()
    }
}
