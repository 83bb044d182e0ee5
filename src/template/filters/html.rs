//! Jinja's filters for web pages.

use itertools::Itertools;

use super::Family;
use crate::compat::regex::{Flags, Regex};
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Text, Val, fail, limits};

pub const FAMILY: Family = Family {
    collections: BUILTIN,
    members: &[
        ("escape", escape),
        ("e", escape),
        ("forceescape", |val, args| args.none().and_then(|()| val.to_text()).map(|text| markup(escaped(&text)))),
        ("safe", |val, args| args.none().and_then(|()| val.to_text()).map(|text| markup(text.to_string()))),
        ("striptags", strip_tags),
        ("xmlattr", attributes),
        ("urlize", link),
    ],
};

pub fn markup(text: String) -> Val {
    Val::Str(Text { is_markup: true, ..Text::computed(text) })
}

fn escaped(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('\'', "&#39;"), ('"', "&#34;")];
    entities.iter().fold(text.into(), |text, &(c, entity)| text.replace(c, entity))
}

fn as_html(val: &Val) -> Outcome<String> {
    match val {
        Val::Str(Text { text, is_markup: true, .. }) => Ok(text.to_string()),
        _ => Ok(escaped(&val.to_text()?)),
    }
}

fn escape(val: Val, args: Args) -> Outcome<Val> {
    args.none().and_then(|()| as_html(&val)).map(markup)
}

fn strip_tags(val: Val, args: Args) -> Outcome<Val> {
    args.none()?;
    let tags = Regex::with_flags("<!--.*?-->|<.*?>", Flags { dot_all: true, ..Flags::default() })?;
    let (text, _) = tags.substitute(&val.to_text()?, "", 0)?;
    Ok(html_escape::decode_html_entities(&text.split_whitespace().join(" ")).into_owned().into())
}

fn attributes(val: Val, args: Args) -> Outcome<Val> {
    let leading_space = args.bind(["autospace"])?[0].flag_or(true)?;
    let mut out = String::new();
    for (name, val) in val.expect_dict()?.entries()?.iter().filter(|(_, val)| !val.is_none()) {
        if name.expect_str()?.contains(|c: char| c.is_ascii_whitespace() || "/>=".contains(c)) {
            fail!("Invalid character in attribute name: {}", name.repr()?);
        }
        let space = if leading_space || !out.is_empty() { " " } else { "" };
        out += &format!("{space}{}=\"{}\"", as_html(name)?, as_html(val)?);
        limits::check_text(out.len())?;
    }
    Ok(out.into())
}

/// A web or mail address that is a word by itself, apart from brackets and punctuation.
const ADDRESS: &str = r"(?xi) (?: ^ | (?<=\s) ) (?: \( | &lt; )*
    (?: (?P<web> (?: (?: https?:// | www\. ) [\w%.:\[\]-]+
                   | (?: [\w%-]{2,63} \. )+ (?: com|net|int|edu|gov|org|info|mil ) (?: :\d+ )? )
                 (?: [/?#] \S*? )?? )
      | (?: mailto: )? (?P<mail> [^\s@:]+ @ \w [\w.-]* \. \w+ ) )
    (?<! [.,] ) (?= (?: [).,] | &gt; )* (?: \s | \Z ) )";

fn link(val: Val, args: Args) -> Outcome<Val> {
    let [limit, no_follow, target, rel] = args.bind(["trim_url_limit", "nofollow", "target", "rel"])?;
    let mut relations: Vec<_> = rel.text_or("")?.split_whitespace().chain(["noopener"]).collect();
    relations.extend(no_follow.flag()?.then_some("nofollow"));
    relations.sort_unstable();
    relations.dedup();
    let target = target.optional_text()?.map(|target| format!(" target=\"{}\"", escaped(target))).unwrap_or_default();
    let extras = format!(" rel=\"{}\"{target}", escaped(&relations.join(" ")));
    let limit = limit.optional_int()?.map_or(usize::MAX, |limit| limit.max(0) as usize);

    let (text, mut out, mut copied) = (as_html(&val)?, String::new(), 0);
    for found in Regex::new(ADDRESS)?.find_all(&text) {
        let found = found?;
        let (address, anchor) = match (found.group(1), found.group(2).unwrap_or_default()) {
            (Some(web), _) => {
                let scheme = if web.starts_with("http://") || web.starts_with("https://") { "" } else { "https://" };
                let shown = web.char_indices().nth(limit).map_or(web.into(), |(at, _)| format!("{}...", &web[..at]));
                (web, format!("<a href=\"{scheme}{web}\"{extras}>{shown}</a>"))
            }
            (None, mail) => (mail, format!("<a href=\"mailto:{mail}\">{mail}</a>")),
        };
        out.extend([text[copied..found.range().end - address.len()].trim_end_matches("mailto:"), &anchor]);
        limits::check_text(out.len())?;
        copied = found.range().end;
    }
    Ok((out + &text[copied..]).into())
}
