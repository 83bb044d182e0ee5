//! Filters that arrange text in lines and columns.

use super::Family;
use crate::compat::text::lines;
use crate::template::python::methods::{self, string};
use crate::template::python::wrap::Wrapper;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Val, fail, limits};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("indent", indent),
        ("center", center),
        ("truncate", truncate),
        ("wordwrap", word_wrap),
        ("comment", comment),
        ("pprint", |val, args| args.none().and_then(|()| super::pretty::print(&val)).map(Val::from)),
    ],
};

fn indent(val: Val, args: Args) -> Outcome<Val> {
    let [width, first, blank] = args.bind(["width", "first", "blank"])?;
    let margin = width.text().map(String::from).or_else(|_| limits::repeat(" ", width.int_or(4)?))?;
    let (first, blank, text) = (first.flag()?, blank.flag()?, val.expect_str()?.to_owned() + "\n");
    let indented = lines(&text, false).enumerate().map(|(index, line)| {
        let is_indented = if index == 0 { first } else { blank || !line.is_empty() };
        Ok([if is_indented { &margin } else { "" }, line].concat())
    });
    string::join("\n", indented).map(Val::from)
}

fn center(val: Val, args: Args) -> Outcome<Val> {
    let [width] = args.bind(["width"])?;
    methods::call(&val.to_text()?.into(), "center", Args::of([width.or(80i64)]))
}

fn truncate(val: Val, args: Args) -> Outcome<Val> {
    let [length, kill_words, end, leeway] = args.bind(["length", "killwords", "end", "leeway"])?;
    let (length, end) = (length.int_or(255)?, end.text_or("...")?);
    let Ok(kept) = usize::try_from(length.saturating_sub(end.chars().count() as i64)) else {
        fail!("expected length >= {}, got {length}", end.chars().count());
    };
    if val.length()? as i64 <= length.saturating_add(leeway.int_or(5)?) {
        return Ok(val);
    }
    let head: String = val.expect_str()?.chars().take(kept).collect();
    let whole_words = head.rsplit_once(' ').map_or(&*head, |(words, _)| words);
    Ok([if kill_words.flag()? { &head } else { whole_words }, end].concat().into())
}

fn word_wrap(val: Val, args: Args) -> Outcome<Val> {
    let [width, long_words, newline, hyphens] =
        args.bind(["width", "break_long_words", "wrapstring", "break_on_hyphens"])?;
    let (Ok(width @ 1..), newline) = (width.int_or(79)?.try_into(), newline.text_or("\n")?) else {
        fail!("invalid width (must be > 0)");
    };
    let wrapper =
        Wrapper { width, break_long_words: long_words.flag_or(true)?, break_on_hyphens: hyphens.flag_or(true)? };
    let paragraphs = lines(val.expect_str()?, false).map(|line| {
        limits::check_items(line.len())?;
        string::join(newline, wrapper.wrap(line).into_iter().map(Ok))
    });
    string::join(newline, paragraphs).map(Val::from)
}

fn comment(val: Val, mut args: Args) -> Outcome<Val> {
    let [newline, beginning, decoration, prefix, prefix_count, postfix, postfix_count, end] =
        ["newline", "beginning", "decoration", "prefix", "prefix_count", "postfix", "postfix_count", "end"]
            .map(|name| args.take(name));
    let (opener, usual, closer) = match args.bind(["style"])?[0].choice(&["plain", "erlang", "c", "cblock", "xml"])? {
        "plain" => ("", "# ", ""),
        "erlang" => ("", "% ", ""),
        "c" => ("", "// ", ""),
        "cblock" => ("/*", " * ", " */"),
        _ => ("<!--", " - ", "-->"),
    };
    let (newline, decoration) = (newline.text_or("\n")?, decoration.text_or(usual)?);
    let bare = decoration.trim_end();
    let line = |text: &str| if text.is_empty() { String::new() } else { [text, newline].concat() };
    let prefix = prefix.text_or(bare)?;
    let prefix = if prefix == newline { prefix.into() } else { line(prefix) };

    let mut out = line(beginning.text_or(opener)?) + &limits::repeat(&prefix, prefix_count.int_or(1)?)?;
    let body = string::replaced(val.expect_str()?, newline, &[newline, decoration].concat(), usize::MAX)?;
    let body = decoration.to_owned() + &body;
    out += &body.replace(&[decoration, newline].concat(), &[bare, newline].concat());
    out += &limits::repeat(&[newline, postfix.text_or(bare)?].concat(), postfix_count.int_or(1)?)?;
    out.extend(Some(end.text_or(closer)?).filter(|end| !end.is_empty()).into_iter().flat_map(|end| [newline, end]));
    Ok(out.into())
}
