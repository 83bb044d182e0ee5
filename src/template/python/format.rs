//! `str.format`, and the layout of numbers that `%` shares with it.

use num_bigint::BigInt;
use num_traits::{Signed, ToPrimitive};

use super::{subscript, time};
use crate::compat::text::float_repr;
use crate::template::runtime::{Args, Fault, Outcome, Val, fail, fault, limits};

/// What follows the colon in `{:>8.2f}`.
#[derive(Clone, Copy, Default)]
pub struct Spec {
    pub fill: Option<char>,
    pub align: Option<char>,
    pub sign: Option<char>,
    pub alternate: bool,
    pub zero: bool,
    pub width: usize,
    pub grouping: Option<char>,
    pub precision: Option<usize>,
    pub kind: Option<char>,
}

/// Removes the first character if it is one of `choices`.
pub fn take(rest: &mut &str, choices: &str) -> Option<char> {
    let c = rest.chars().next().filter(|&c| choices.contains(c))?;
    *rest = &rest[c.len_utf8()..];
    Some(c)
}

pub fn take_number(rest: &mut &str) -> Option<usize> {
    let (digits, tail) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    *rest = tail;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}

impl Spec {
    fn parse(text: &str) -> Outcome<Spec> {
        let fill = text.chars().next().filter(|_| text.chars().nth(1).is_some_and(|c| "<>=^".contains(c)));
        let rest = &mut &text[fill.map_or(0, char::len_utf8)..];
        let spec = Spec {
            fill,
            align: take(rest, "<>=^"),
            sign: take(rest, "+- "),
            alternate: take(rest, "#").is_some(),
            zero: take(rest, "0").is_some(),
            width: take_number(rest).unwrap_or(0),
            grouping: take(rest, ",_"),
            precision: take(rest, ".").and_then(|_| take_number(rest)),
            kind: take(rest, "bcdeEfFgGnosxX%"),
        };
        if rest.is_empty() { Ok(spec) } else { fail!("Invalid format specifier '{text}'") }
    }

    pub fn text(self, text: &str) -> Outcome<String> {
        let end = self.precision.and_then(|count| text.char_indices().nth(count)).map_or(text.len(), |(at, _)| at);
        self.pad("", &text[..end], '<')
    }

    /// Here a precision is the least number of digits.
    pub fn integer(self, number: &BigInt) -> Outcome<String> {
        let (radix, prefix) = match self.kind {
            Some('b') => (2, "0b"),
            Some('o') => (8, "0o"),
            Some('x') => (16, "0x"),
            Some('X') => (16, "0X"),
            Some('c') => {
                let c = number.to_u32().and_then(char::from_u32).ok_or_else(|| Fault::new("%c arg not in range"))?;
                return self.pad("", &c.to_string(), '>');
            }
            _ => (10, ""),
        };
        let digits = number.magnitude().to_str_radix(radix);
        let digits = if self.kind == Some('X') { digits.to_uppercase() } else { digits };
        let digits = limits::repeat("0", self.precision.unwrap_or(0).saturating_sub(digits.len()) as i64)? + &digits;
        self.number(number.is_negative(), if self.alternate { prefix } else { "" }, &digits, radix)
    }

    pub fn float(self, number: f64) -> Outcome<String> {
        let (size, precision) = (number.abs(), self.precision.unwrap_or(6));
        if precision > 10_000 {
            fail!("precision too big");
        }
        let digits = match self.kind.map(|kind| kind.to_ascii_lowercase()) {
            _ if !number.is_finite() => float_repr(size),
            Some('f') => format!("{size:.precision$}{}", if self.alternate && precision == 0 { "." } else { "" }),
            Some('%') => format!("{:.precision$}%", size * 100.0),
            Some('e') => scientific(size, precision).0,
            None if self.precision.is_none() => float_repr(size),
            _ => self.general(size, precision.max(1)),
        };
        let digits = if self.kind.is_some_and(|kind| kind.is_uppercase()) { digits.to_uppercase() } else { digits };
        self.number(number.is_sign_negative() && !number.is_nan(), "", &digits, 10)
    }

    fn general(self, size: f64, precision: usize) -> String {
        let (exponential, exponent) = scientific(size, precision - 1);
        let is_fixed = (-4..precision as i32 - i32::from(self.kind.is_none())).contains(&exponent);
        let text =
            if is_fixed { format!("{size:.*}", (precision as i32 - 1 - exponent) as usize) } else { exponential };
        let (digits, tail) = text.split_at(text.find('e').unwrap_or(text.len()));
        let is_trimmed = digits.contains('.') && !self.alternate;
        let digits = if is_trimmed { digits.trim_end_matches('0').trim_end_matches('.') } else { digits };
        [digits, if is_fixed && self.kind.is_none() && !digits.contains('.') { ".0" } else { tail }].concat()
    }

    fn number(self, negative: bool, prefix: &str, digits: &str, radix: u32) -> Outcome<String> {
        let sign = if negative { Some('-') } else { self.sign.filter(|&sign| sign != '-') };
        let head: String = sign.into_iter().chain(prefix.chars()).collect();
        let spec = Spec { align: self.align.or(self.zero.then_some('=')), ..self };
        let Some(separator) = self.grouping else { return spec.pad(&head, digits, '>') };
        limits::check_text(self.width)?;
        let (whole, tail) = digits.split_at(digits.find(|c: char| !c.is_digit(radix)).unwrap_or(digits.len()));
        let least = if self.zero { self.width.saturating_sub(head.len() + tail.len()) } else { 0 };
        let (size, mut reversed, mut whole) = (if radix == 10 { 3 } else { 4 }, Vec::new(), whole.chars().rev());
        while let Some(digit) = whole.next().or((reversed.len() < least).then_some('0')) {
            reversed.extend((reversed.len() % (size + 1) == size).then_some(separator));
            reversed.push(digit);
        }
        spec.pad(&head, &(reversed.iter().rev().collect::<String>() + tail), '>')
    }

    fn pad(self, head: &str, body: &str, usual: char) -> Outcome<String> {
        limits::check_text(self.width)?;
        let missing = self.width.saturating_sub(head.len() + body.chars().count());
        let fill = |count| self.fill.unwrap_or(if self.zero { '0' } else { ' ' }).to_string().repeat(count);
        let (before, between) = match self.align.unwrap_or(usual) {
            '<' => (0, 0),
            '^' => (missing / 2, 0),
            '=' => (0, missing),
            _ => (missing, 0),
        };
        Ok([&fill(before), head, &fill(between), body, &fill(missing - before - between)].concat())
    }
}

fn scientific(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    let exponent = exponent.parse().unwrap_or(0);
    (format!("{digits}e{exponent:+03}"), exponent)
}

/// `format(value, spec)`.
fn format(val: &Val, spec_text: &str) -> Outcome<String> {
    if spec_text.is_empty() {
        return Ok(val.to_text()?.to_string());
    }
    if let Some(moment) = time::as_moment(val) {
        return time::strftime(&moment, spec_text);
    }
    let spec = Spec::parse(spec_text)?;
    let accepts = |kinds: &str| spec.kind.is_none_or(|kind| kinds.contains(kind));
    match (val, val.as_big(), val.as_float()) {
        (Val::Str(text), ..) if accepts("s") && spec.sign.or(spec.grouping).is_none() => spec.text(text),
        (_, Some(_), _) if accepts("bcdnoxX") && spec.precision.is_some() => {
            fail!("Precision not allowed for integers")
        }
        (_, Some(number), _) if accepts("bcdnoxX") => spec.integer(&number),
        (_, _, Some(number)) if accepts("eEfFgGn%") => spec.float(number),
        _ => fail!("Unknown format code '{spec_text}' for object of type '{}'", val.type_name()),
    }
}

/// `template.format(...)`.
pub fn fill(template: &str, args: &Args) -> Outcome<String> {
    Filler { args, next: 0 }.fill(template)
}

struct Filler<'a> {
    args: &'a Args,
    /// The argument that `{}` takes.
    next: usize,
}

impl Filler<'_> {
    fn fill(&mut self, mut rest: &str) -> Outcome<String> {
        let _level = limits::descend()?;
        let mut out = String::new();
        while let Some(at) = rest.find(['{', '}']) {
            out.push_str(&rest[..at]);
            let (brace, tail) = rest[at..].split_at(1);
            let mut depth = 1;
            let closes = |c| {
                depth += i32::from(c == '{') - i32::from(c == '}');
                depth == 0
            };
            let (piece, end) = if tail.starts_with(brace) {
                (brace.into(), 0)
            } else if let Some(end) = tail.find(closes).filter(|_| brace == "{") {
                (self.field(&tail[..end])?, end)
            } else {
                fail!("Single '{brace}' encountered in format string");
            };
            out.push_str(&piece);
            limits::check_text(out.len())?;
            rest = &tail[end + 1..];
        }
        Ok(out + rest)
    }

    fn field(&mut self, field: &str) -> Outcome<String> {
        let (name, spec) = field.split_once(':').unwrap_or((field, ""));
        let (name, conversion) = name.split_once('!').unwrap_or((name, ""));
        let val = self.resolve(name)?;
        let val = match conversion {
            "" => val,
            "s" => val.to_text()?.into(),
            "r" | "a" => val.repr()?.into(),
            other => fail!("Unknown conversion specifier {other}"),
        };
        format(&val, &self.fill(spec)?)
    }

    fn resolve(&mut self, name: &str) -> Outcome<Val> {
        let (first, mut path) = name.split_at(name.find(['.', '[']).unwrap_or(name.len()));
        let index = if first.is_empty() { Some(self.next) } else { first.parse().ok() };
        self.next += usize::from(first.is_empty());
        let found = match index {
            Some(index) => self.args.positional.get(index),
            None => self.args.named.iter().find(|(name, _)| &**name == first).map(|(_, val)| val),
        };
        let mut val = found.cloned().ok_or_else(|| fault!("no argument for the field {{{name}}}"))?;
        while let Some(opener) = take(&mut path, ".[") {
            let end = if opener == '[' { path.find(']') } else { path.find(['.', '[']) }.unwrap_or(path.len());
            let key = &path[..end];
            val = match opener {
                '.' => subscript::own_attribute(&val, &key.into())?
                    .map_or_else(|| subscript::item(&val, &key.into()), Ok)?,
                _ => subscript::item(&val, &key.parse::<i64>().map_or(key.into(), Val::Int))?,
            };
            path = path[end..].trim_start_matches(']');
        }
        Ok(val)
    }
}
