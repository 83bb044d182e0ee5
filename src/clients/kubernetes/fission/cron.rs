//! The schedules that Fission's timer takes, which are those of robfig/cron 3 with optional seconds.

use std::sync::LazyLock;

use fancy_regex::Regex;

const DESCRIPTORS: [&str; 7] = ["@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly"];
const DAYS_IN_MONTH: [u32; 12] = [31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];

static GO_DURATION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[-+]?(0|(([0-9]+\.?[0-9]*|\.[0-9]+)(ns|us|µs|μs|ms|s|m|h))+)$").expect("the pattern is valid")
});

struct Field {
    title: &'static str,
    least: u32,
    most: u32,
    /// Of the values from `least` on.
    names: &'static [&'static str],
}

const FIELDS: [Field; 6] = [
    Field { title: "second", least: 0, most: 59, names: &[] },
    Field { title: "minute", least: 0, most: 59, names: &[] },
    Field { title: "hour", least: 0, most: 23, names: &[] },
    Field { title: "day of the month", least: 1, most: 31, names: &[] },
    Field {
        title: "month",
        least: 1,
        most: 12,
        names: &["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"],
    },
    Field { title: "day of the week", least: 0, most: 6, names: &["sun", "mon", "tue", "wed", "thu", "fri", "sat"] },
];

#[derive(Default)]
struct Choice {
    values: Vec<u32>,
    /// Written as `*`, with no step above 1.
    is_open: bool,
}

/// Says why a schedule would never fire. From Fission 1.25 on, the server stores any text.
pub fn check(schedule: &str) -> Result<(), String> {
    let schedule = without_zone(schedule)?;
    match schedule.strip_prefix("@every ") {
        Some(interval) if GO_DURATION.is_match(interval).unwrap_or(false) => Ok(()),
        Some(interval) => Err(format!("'{interval}' is no duration such as 90s or 1h30m; the largest unit is h")),
        None if DESCRIPTORS.contains(&schedule) => Ok(()),
        None if schedule.starts_with('@') => Err(format!("the descriptors are {} and @every", DESCRIPTORS.join(", "))),
        None => check_fields(&schedule.split_whitespace().collect::<Vec<_>>()),
    }
}

fn without_zone(schedule: &str) -> Result<&str, String> {
    let Some(rest) = schedule.strip_prefix("TZ=").or(schedule.strip_prefix("CRON_TZ=")) else { return Ok(schedule) };
    let (zone, schedule) = rest.split_once(' ').ok_or("a schedule must follow the time zone")?;
    let zones = jiff::tz::db();
    // Go, unlike jiff, minds the case.
    let is_known = zones.get(zone).is_ok_and(|found| found.iana_name() == Some(zone));
    match is_known || matches!(zone, "" | "UTC" | "Local") || zones.is_definitively_empty() {
        true => Ok(schedule.trim()),
        false => Err(format!("'{zone}' is no time zone")),
    }
}

fn check_fields(words: &[&str]) -> Result<(), String> {
    if !matches!(words.len(), 5 | 6) {
        return Err(format!("it has {} fields, and needs 5, or 6 with the seconds first", words.len()));
    }
    let fields = FIELDS[FIELDS.len() - words.len()..].iter().zip(words);
    let parse = |(field, word): (&Field, &&str)| field.parse(word).map_err(|why| format!("the {}: {why}", field.title));
    let choices = fields.map(parse).collect::<Result<Vec<_>, _>>()?;
    let [.., days, months, weekdays] = &choices[..] else { return Ok(()) };
    // When both kinds of day are restricted, either will do.
    let occurs = |month: &u32| days.values.iter().any(|day| *day <= DAYS_IN_MONTH[*month as usize - 1]);
    match weekdays.is_open && !months.values.iter().any(occurs) {
        true => Err("none of those months has such a day".into()),
        false => Ok(()),
    }
}

impl Field {
    fn parse(&self, list: &str) -> Result<Choice, String> {
        let mut choice = Choice::default();
        for item in list.split(',').filter(|item| !item.is_empty()) {
            let (range, step) = item.split_once('/').map_or((item, None), |(range, step)| (range, Some(step)));
            let (first, last) = match range.split_once('-') {
                _ if matches!(range, "*" | "?") => (self.least, self.most),
                Some((first, last)) => (self.value(first)?, self.value(last)?),
                None if step.is_some() => (self.value(range)?, self.most),
                None => (self.value(range)?, self.value(range)?),
            };
            if first > last {
                return Err(format!("the range {range} runs backwards"));
            }
            let step = step.unwrap_or("1").parse().ok().filter(|step| *step > 0);
            let step = step.ok_or_else(|| format!("the step in {item} is no positive number"))?;
            choice.is_open |= matches!(range, "*" | "?") && step == 1;
            choice.values.extend((first..=last).step_by(step));
        }
        if choice.values.is_empty() { Err("it is empty".into()) } else { Ok(choice) }
    }

    fn value(&self, word: &str) -> Result<u32, String> {
        let named = (self.least..).zip(self.names).find(|(_, name)| name.eq_ignore_ascii_case(word));
        let value = named.map(|(value, _)| value).or(word.parse().ok());
        let value = value.filter(|value| (self.least..=self.most).contains(value));
        value.ok_or_else(|| format!("'{word}' is no value from {} to {}", self.least, self.most))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn takes_what_the_timer_takes() {
        let schedules = [
            "*/10 * * * *",
            "30 0 9-17/2 ? JAN,jul mon-Fri",
            "5/15 * * * *",
            "0 0 29 2 *",
            "0 0 30 2 1",
            "@midnight",
            "@every 1h30.5m",
            "CRON_TZ=UTC @daily",
        ];
        for schedule in schedules {
            assert_eq!(check(schedule), Ok(()), "{schedule}");
        }
    }

    #[test]
    fn refuses_what_would_never_fire() {
        let cases = [
            ("* * * *", "4 fields"),
            ("0 0 0 * * * 2030", "7 fields"),
            ("0 0 * * 7", "the day of the week: '7'"),
            ("60 * * * *", "the minute: '60'"),
            ("0 22-2 * * *", "backwards"),
            ("*/0 * * * *", "step"),
            ("0 0 L * *", "'L'"),
            ("0 0 * * 5#3", "'5#3'"),
            (", * * * *", "empty"),
            ("0 0 31 2,apr *", "such a day"),
            ("@reboot", "descriptors"),
            ("@every 1d", "no duration"),
            ("TZ=UTC", "must follow"),
        ];
        for (schedule, expected) in cases {
            assert!(check(schedule).is_err_and(|why| why.contains(expected)), "{schedule}: {:?}", check(schedule));
        }
    }
}
