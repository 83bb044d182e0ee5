//! `'%s' % value`.

use super::format::{Spec, take, take_number};
use super::number;
use crate::template::runtime::{Fault, Outcome, Val, fail, fault, limits};

type Values<'a> = std::slice::Iter<'a, Val>;

pub fn format(template: &str, operand: &Val) -> Outcome<String> {
    let mut values = if let Val::Tuple(items) = operand { items.iter() } else { std::slice::from_ref(operand).iter() };
    let (mut out, mut rest) = (String::new(), template);
    while let Some((before, tail)) = rest.split_once('%') {
        out.push_str(before);
        rest = tail;
        match take(&mut rest, "%") {
            Some(percent) => out.push(percent),
            None => out.push_str(&directive(&mut rest, operand, &mut values)?),
        }
        limits::check_text(out.len())?;
    }
    if values.len() > 0 && !matches!(operand, Val::Dict(_) | Val::List(_)) {
        fail!("not all arguments converted during string formatting");
    }
    Ok(out + rest)
}

fn next(values: &mut Values) -> Outcome<Val> {
    values.next().cloned().ok_or_else(|| Fault::new("not enough arguments for format string"))
}

fn directive(rest: &mut &str, operand: &Val, values: &mut Values) -> Outcome<String> {
    let mut named = None;
    if let Some((key, tail)) = rest.strip_prefix('(').and_then(|tail| tail.split_once(')')) {
        named = Some(operand.expect_dict()?.field(key)?.ok_or_else(|| fault!("there is no key '{key}'"))?);
        *rest = tail;
    }
    let spec = spec(rest, values)?;
    let val = named.map_or_else(|| next(values), Ok)?.usable()?;
    let as_text = Spec { zero: false, align: spec.align.or(Some('>')), ..spec };
    match (spec.kind, &val, val.as_big()) {
        (Some('s'), ..) => as_text.text(&val.to_text()?),
        (Some('r' | 'a'), ..) => as_text.text(&val.repr()?),
        (Some('c'), Val::Str(text), _) if text.chars().count() == 1 => as_text.text(text),
        (Some('d' | 'i' | 'u'), Val::Float(number), _) => spec.integer(&number::truncate(*number)?),
        (Some('d' | 'i' | 'u' | 'o' | 'x' | 'X' | 'c'), _, Some(number)) => spec.integer(&number),
        (Some('e' | 'E' | 'f' | 'F' | 'g' | 'G'), ..) => spec.float(val.expect_float()?),
        (Some(kind), ..) => fail!("%{kind} format: a real number is required, not {}", val.type_name()),
        (None, ..) => fail!("unsupported or incomplete format"),
    }
}

fn spec(rest: &mut &str, values: &mut Values) -> Outcome<Spec> {
    let flags: String = std::iter::from_fn(|| take(rest, "-+ #0")).collect();
    let mut number = |rest: &mut &str| match take(rest, "*") {
        Some(_) => next(values)?.expect_int(),
        None => Ok(take_number(rest).unwrap_or(0).try_into().unwrap_or(i64::MAX)),
    };
    let width = number(rest)?;
    let precision = take(rest, ".").map(|_| number(rest)).transpose()?;
    let is_left = flags.contains('-') || width < 0;
    take(rest, "hlL");
    Ok(Spec {
        align: is_left.then_some('<'),
        sign: ['+', ' '].into_iter().find(|&sign| flags.contains(sign)),
        alternate: flags.contains('#'),
        zero: flags.contains('0') && !is_left,
        width: width.unsigned_abs() as usize,
        precision: precision.map(|precision| precision.max(0) as usize),
        kind: take(rest, "sracdiuoxXeEfFgG"),
        ..Spec::default()
    })
}
