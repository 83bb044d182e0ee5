//! `lipsum`: random Latin to fill a page with.

use crate::template::filters::markup;
use crate::template::python::methods::string::{capitalize, join};
use crate::template::python::random::Random;
use crate::template::runtime::{Args, Context, Outcome, Val, fail, limits};

const WORDS: &str = "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt ut labore \
    et dolore magna aliqua enim ad minim veniam quis nostrud exercitation ullamco laboris nisi aliquip ex ea commodo";
const WORDS_PER_SENTENCE: usize = 12;

pub fn paragraphs(_: &Context, args: Args) -> Outcome<Val> {
    let [count, html, min, max] = args.bind(["n", "html", "min", "max"])?;
    let (html, min, max) = (html.flag_or(true)?, min.int_or(20)?.max(0), max.int_or(100)?);
    if min >= max {
        fail!("empty range for randrange()");
    }
    limits::check_items(max as usize)?;
    let (mut random, vocabulary) = (Random::new(None)?, WORDS.split(' ').collect::<Vec<_>>());
    let paragraphs = (0..count.int_or(5)?).map(|_| {
        let length = min as usize + random.index((max - min) as usize);
        let words: Vec<_> = (0..length).filter_map(|_| random.choose(&vocabulary).copied()).collect();
        let sentences: Vec<_> = words.chunks(WORDS_PER_SENTENCE).map(|words| capitalize(&words.join(" "))).collect();
        let text = sentences.join(". ") + ".";
        limits::step().map(|()| if html { format!("<p>{text}</p>") } else { text })
    });
    if html { join("\n", paragraphs).map(markup) } else { join("\n\n", paragraphs).map(Val::from) }
}
