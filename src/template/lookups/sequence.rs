//! `sequence`.

use super::{Call, Family, options};
use crate::compat::regex::Regex;
use crate::template::python::printf;
use crate::template::registry::BUILTIN;
use crate::template::runtime::{Args, Outcome, Range, Val, fail};

pub const FAMILY: Family = Family { collections: BUILTIN, members: &[("sequence", sequence)] };

/// `[start-]end[/stride][:format]`
const SHORT_FORM: &str = r"(?:(\d+)-)?(\d+)(?:/(\d+))?(?::(.+))?";

fn sequence(call: Call) -> Outcome<Vec<Val>> {
    let terms = if call.terms.is_empty() && !call.options.named.is_empty() { vec!["".into()] } else { call.terms };
    let mut numbers = Vec::new();
    for term in super::texts(&terms)? {
        numbers.extend(generate(read_term(term, call.options.clone())?)?);
    }
    Ok(numbers)
}

fn read_term(term: &str, mut options: Args) -> Outcome<Args> {
    let Some(found) = Regex::new(SHORT_FORM)?.match_whole(term)? else {
        return match options::from_term(term, &options) {
            (rest, options) if rest.is_empty() => Ok(options),
            (rest, _) => fail!("unrecognized arguments to with_sequence: '{rest}'"),
        };
    };
    for (index, name) in ["start", "end", "stride", "format"].into_iter().enumerate() {
        found.group(index + 1).inspect(|value| options::set(&mut options, name, value));
    }
    Ok(options)
}

fn generate(options: Args) -> Outcome<Vec<Val>> {
    let [start, end, count, stride, format] = options.bind(["start", "end", "count", "stride", "format"])?;
    let (start, step) = (options::integer(&start)?.unwrap_or(1), options::integer(&stride)?.unwrap_or(1));
    let end = match (options::integer(&end)?, options::integer(&count)?) {
        (None, None) => fail!("must specify count or end in with_sequence"),
        (Some(_), Some(_)) => fail!("can't specify both count and end in with_sequence"),
        (None, Some(0)) => return Ok(Vec::new()),
        (None, Some(count)) => start.saturating_add(count.saturating_mul(step)).saturating_sub(1),
        (Some(end), None) => end,
    };
    let format = format.text_or("%d")?;
    match step {
        0 => return Ok(Vec::new()),
        1.. if end < start => fail!("to count backwards make stride negative"),
        ..0 if end > start => fail!("to count forward don't make stride negative"),
        _ if format.matches('%').count() != 1 => fail!("bad formatting string: {format}"),
        _ => {}
    }
    let numbers = Val::Range(Range { start, stop: end.saturating_add(step.signum()), step }).members()?;
    numbers.iter().map(|number| printf::format(format, number).map(Val::from)).collect()
}
