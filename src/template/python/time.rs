//! `datetime`, `date` and `timedelta`.

use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, Zoned, civil};

use super::methods::Table;
use crate::data::DateTime;
use crate::template::runtime::{Args, Fault, Outcome, Val, fail};
use crate::template::syntax::tree::Operator;

const MICROSECONDS_PER_DAY: i128 = 86_400_000_000;

pub(super) const OF_MOMENTS: Table<Val> = &[
    ("strftime", |at, args| strftime(&moment(at)?, args.only("format")?.expect_str()?).map(Val::from)),
    ("strptime", parse_method),
    ("isoformat", iso_format),
    ("ctime", |at, _| strftime(&moment(at)?, "%c").map(Val::from)),
    ("date", |at, _| Ok(Val::Date(moment(at)?.civil.date()))),
    ("weekday", |at, _| Ok(Val::Int(moment(at)?.civil.weekday().to_monday_zero_offset().into()))),
    ("isoweekday", |at, _| Ok(Val::Int(moment(at)?.civil.weekday().to_monday_one_offset().into()))),
    ("isocalendar", iso_calendar),
    ("timestamp", |at, _| Ok((zoned(&moment(at)?)?.timestamp().as_microsecond() as f64 / 1e6).into())),
    ("fromtimestamp", |_, args| Ok(naive(instant(args.only("timestamp")?.expect_float()?)?, false).into())),
    ("utcfromtimestamp", |_, args| Ok(naive(instant(args.only("timestamp")?.expect_float()?)?, true).into())),
    ("utcnow", |_, _| Ok(naive(Timestamp::now(), true).into())),
    ("astimezone", to_local),
    ("replace", replace),
];

pub(super) const OF_DURATIONS: Table<Val> = &[("total_seconds", |duration, _| match duration {
    Val::Duration(duration) => Ok((duration.as_micros() as f64 / 1e6).into()),
    other => Err(other.mismatch("a timedelta")),
})];

pub fn instant(seconds: f64) -> Outcome<Timestamp> {
    Timestamp::from_microsecond((seconds * 1e6).round() as i64).map_err(Fault::from_error)
}

/// The time of day, here or in UTC, without a zone.
pub fn naive(at: Timestamp, utc: bool) -> DateTime {
    let at = Timestamp::from_microsecond(at.as_microsecond()).unwrap_or(at);
    DateTime { civil: if utc { TimeZone::UTC } else { TimeZone::system() }.to_datetime(at), offset: None }
}

pub fn as_moment(val: &Val) -> Option<DateTime> {
    match val {
        Val::DateTime(moment) => Some(**moment),
        Val::Date(date) => Some(DateTime { civil: (*date).into(), offset: None }),
        _ => None,
    }
}

fn moment(val: &Val) -> Outcome<DateTime> {
    as_moment(val).ok_or_else(|| val.mismatch("a date"))
}

fn zoned(moment: &DateTime) -> Outcome<Zoned> {
    moment.civil.to_zoned(moment.offset.map_or_else(TimeZone::system, TimeZone::fixed)).map_err(Fault::from_error)
}

/// Nothing if only one of the two has a zone.
pub fn between(from: &DateTime, to: &DateTime) -> Option<SignedDuration> {
    let shift = match (from.offset, to.offset) {
        (None, None) => SignedDuration::ZERO,
        (from, to) => to?.duration_until(from?),
    };
    Some(from.civil.duration_until(to.civil) + shift)
}

pub fn strftime(moment: &DateTime, format: &str) -> Outcome<String> {
    let format = rewrite(format, |code| match (code, moment.offset) {
        ('f', _) => Some("%6f"),
        ('z' | 'Z', None) => Some(""),
        ('Z', Some(Offset::UTC)) => Some("UTC"),
        ('Z', _) => Some("UTC%:z"),
        _ => None,
    });
    let config = Config::new().custom(PosixCustom::new()).lenient(true);
    BrokenDownTime::from(&zoned(moment)?).to_string_with_config(&config, format).map_err(Fault::from_error)
}

pub fn strptime(text: &str, format: &str) -> Outcome<DateTime> {
    let zone = if text.ends_with('Z') {
        "Z"
    } else if text.get(text.len().saturating_sub(3)..).is_some_and(|end| end.starts_with(':')) {
        "%:z"
    } else {
        "%z"
    };
    let name = ["UTC", "GMT"].into_iter().find(|name| text.contains(name)).unwrap_or("UTC");
    let rewritten = rewrite(format, |code| match code {
        'z' => Some(zone),
        'Z' => Some(name),
        'c' => Some("%a %b %e %H:%M:%S %Y"),
        'x' => Some("%m/%d/%y"),
        'X' => Some("%H:%M:%S"),
        _ => None,
    });
    let read = || {
        let mut parsed = BrokenDownTime::parse(&rewritten, text)?;
        parsed.set_year(parsed.year().or(Some(1900)))?;
        if parsed.day_of_year().is_none() {
            parsed.set_month(parsed.month().or(Some(1)))?;
            parsed.set_day(parsed.day().or(Some(1)))?;
        }
        parsed.set_weekday(None);
        let offset = parsed.offset().or((format.contains("%z") && zone == "Z").then_some(Offset::UTC));
        parsed.to_datetime().map(|civil| DateTime { civil, offset })
    };
    read().or_else(|_| fail!("time data '{text}' does not match format '{format}'"))
}

/// Replaces the `%` codes that jiff reads differently.
fn rewrite<'a>(mut format: &str, replacement: impl Fn(char) -> Option<&'a str>) -> String {
    let mut out = String::new();
    while let Some(at) = format.find('%') {
        let end = format.ceil_char_boundary(at + 2);
        let replaced = format[at + 1..].chars().next().map_or(Some("%%"), &replacement);
        out.extend([&format[..at], replaced.unwrap_or(&format[at..end])]);
        format = &format[end..];
    }
    out + format
}

fn parse_method(_: &Val, args: Args) -> Outcome<Val> {
    let [text, format] = args.bind(["date_string", "format"])?;
    strptime(text.text()?, format.text()?).map(Val::from)
}

fn iso_format(val: &Val, args: Args) -> Outcome<Val> {
    let Val::DateTime(moment) = val else { return args.none().and_then(|()| val.to_text()).map(Val::from) };
    let [separator, detail] = args.bind(["sep", "timespec"])?;
    let separator = separator.text_or("T")?.chars().next().unwrap_or('T');
    let length = match detail.choice(&["auto", "hours", "minutes", "seconds", "milliseconds", "microseconds"])? {
        "auto" => return Ok(moment.iso_format(separator).into()),
        "hours" => 2,
        "minutes" => 5,
        "seconds" => 8,
        "milliseconds" => 12,
        _ => 15,
    };
    let zone = if moment.offset.is_some() { strftime(moment, "%:z")? } else { String::new() };
    Ok(format!("{}{separator}{}{zone}", moment.civil.date(), &strftime(moment, "%H:%M:%S.%f")?[..length]).into())
}

fn iso_calendar(val: &Val, _: Args) -> Outcome<Val> {
    let week = moment(val)?.civil.iso_week_date();
    Ok(Val::tuple([week.year().into(), week.week().into(), week.weekday().to_monday_one_offset().into()].map(Val::Int)))
}

fn to_local(val: &Val, args: Args) -> Outcome<Val> {
    args.none()?;
    let local = zoned(&moment(val)?)?.with_time_zone(TimeZone::system());
    Ok(DateTime { civil: local.datetime(), offset: Some(local.offset()) }.into())
}

const FIELDS: [&str; 7] = ["year", "month", "day", "hour", "minute", "second", "microsecond"];

fn fields(at: civil::DateTime) -> [i64; 7] {
    let [month, day, hour, minute, second] = [at.month(), at.day(), at.hour(), at.minute(), at.second()].map(i64::from);
    [at.year().into(), month, day, hour, minute, second, (at.subsec_nanosecond() / 1000).into()]
}

fn replace(val: &Val, mut args: Args) -> Outcome<Val> {
    let old = moment(val)?;
    let offset = if args.take("tzinfo").val.is_some_and(|zone| zone.is_none()) { None } else { old.offset };
    let mut new = fields(old.civil);
    for (field, arg) in new.iter_mut().zip(args.bind(FIELDS)?) {
        *field = arg.int_or(*field)?;
    }
    let [year, month, day, hour, minute, second, fraction] = new;
    let text = format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}.{fraction:06}");
    let civil: civil::DateTime = text.parse().map_err(Fault::from_error)?;
    Ok(if matches!(val, Val::Date(_)) { Val::Date(civil.date()) } else { DateTime { civil, offset }.into() })
}

/// Days, seconds and microseconds, of which only the first can be negative.
fn duration_parts(duration: SignedDuration) -> [(&'static str, i64); 3] {
    let (days, rest) = (
        duration.as_micros().div_euclid(MICROSECONDS_PER_DAY),
        duration.as_micros().rem_euclid(MICROSECONDS_PER_DAY) as i64,
    );
    [("days", days as i64), ("seconds", rest / 1_000_000), ("microseconds", rest % 1_000_000)]
}

pub fn attribute(owner: &Val, name: &str) -> Option<Val> {
    let found = match owner {
        Val::Duration(duration) => duration_parts(*duration).into_iter().find(|(part, _)| *part == name),
        _ => FIELDS.into_iter().zip(fields(as_moment(owner)?.civil)).find(|(field, _)| *field == name),
    };
    found.map(|(_, number)| number.into())
}

pub fn duration_text(duration: SignedDuration) -> String {
    let [(_, days), (_, seconds), (_, fraction)] = duration_parts(duration);
    let days = match days {
        0 => String::new(),
        _ => format!("{days} day{}, ", if days.abs() == 1 { "" } else { "s" }),
    };
    let fraction = if fraction == 0 { String::new() } else { format!(".{fraction:06}") };
    format!("{days}{}:{:02}:{:02}{fraction}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}

pub fn duration_repr(duration: SignedDuration) -> String {
    let parts = duration_parts(duration).into_iter().filter(|&(_, number)| number != 0);
    let parts: Vec<_> = parts.map(|(part, number)| format!("{part}={number}")).collect();
    format!("datetime.timedelta({})", if parts.is_empty() { "0".into() } else { parts.join(", ") })
}

/// Nothing if the operator does not apply to these types.
pub fn arithmetic(operator: Operator, left: &Val, right: &Val) -> Option<Outcome<Val>> {
    use Operator::{Add, Divide, Multiply, Subtract};
    let scaled = |duration: &SignedDuration, factor: f64| {
        let duration = instant(duration.as_secs_f64() * factor).ok().filter(|_| !factor.is_nan());
        duration.map(|at| Val::Duration(at.as_duration()))
    };
    let result = match (operator, left, right) {
        (Subtract, Val::Date(a), Val::Date(b)) => Some(Val::Duration(b.duration_until(*a))),
        (Subtract, Val::DateTime(a), Val::DateTime(b)) => Some(Val::Duration(between(b, a)?)),
        (Subtract, _, Val::Duration(b)) => return arithmetic(Add, left, &Val::Duration(-*b)),
        (Add, Val::Duration(a), Val::Duration(b)) => a.checked_add(*b).map(Val::Duration),
        (Add, Val::Date(date), Val::Duration(by)) => date.checked_add(*by).ok().map(Val::Date),
        (Add, Val::DateTime(at), Val::Duration(by)) => {
            at.civil.checked_add(*by).ok().map(|civil| DateTime { civil, ..**at }.into())
        }
        (Add, Val::Duration(_), _) => return arithmetic(Add, right, left),
        (Multiply, Val::Duration(duration), factor) | (Multiply, factor, Val::Duration(duration)) => {
            scaled(duration, factor.as_float()?)
        }
        (Divide, Val::Duration(a), Val::Duration(b)) => (!b.is_zero()).then(|| a.div_duration_f64(*b).into()),
        (Divide, Val::Duration(duration), divisor) => scaled(duration, 1.0 / divisor.as_float()?),
        _ => return None,
    };
    Some(result.ok_or_else(|| Fault::new("date value out of range")))
}
