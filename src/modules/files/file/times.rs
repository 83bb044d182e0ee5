//! The access and modification times that `file` can set.

use std::os::unix::fs::MetadataExt;

use jiff::Timestamp;
use jiff::fmt::strtime::BrokenDownTime;
use jiff::tz::TimeZone;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, UTIME_NOW, UTIME_OMIT, utimensat};

use crate::modules::framework::{Context, Environment, Failure, HostPath, Result, os_error, parameters};
use crate::modules::host::diff::Changes;
use crate::modules::host::{clock, paths};

parameters! {
    pub struct TimeArgs {
        /// A time, `now` or `preserve`. The default is `now` for `touch` and otherwise `preserve`.
        modification_time: Option<String>,
        /// How `modification_time` is written, for `strptime`.
        modification_time_format: String = "%Y%m%d%H%M.%S",
        /// A time, `now` or `preserve`. The default is `now` for `touch` and otherwise `preserve`.
        access_time: Option<String>,
        /// How `access_time` is written, for `strptime`.
        access_time_format: String = "%Y%m%d%H%M.%S",
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Time {
    Preserve,
    Now,
    At(i64),
}

pub struct Times {
    modification: Time,
    access: Time,
}

impl TimeArgs {
    pub fn resolve(&self, default: Time, environment: &Environment) -> Result<Times> {
        let resolve = |text: &Option<String>, format| {
            text.as_deref().map_or(Ok(default), |it| Time::parse(it, format, environment))
        };
        Ok(Times {
            modification: resolve(&self.modification_time, &self.modification_time_format)?,
            access: resolve(&self.access_time, &self.access_time_format)?,
        })
    }
}

impl Time {
    fn parse(text: &str, format: &str, environment: &Environment) -> Result<Time> {
        match text {
            "preserve" => Ok(Time::Preserve),
            "now" => Ok(Time::Now),
            _ => local_seconds(text, format, &clock::zone(environment)).map(Time::At).map_err(|error| {
                Failure::new(format!("Error while obtaining timestamp for time {text} using format {format}: {error}"))
            }),
        }
    }

    fn seconds(self) -> Option<f64> {
        match self {
            Time::Preserve => None,
            Time::Now => Some(Timestamp::now().as_duration().as_secs_f64()),
            Time::At(seconds) => Some(seconds as f64),
        }
    }

    fn timespec(self) -> Timespec {
        match self {
            Time::Preserve => Timespec { tv_sec: 0, tv_nsec: UTIME_OMIT },
            Time::Now => Timespec { tv_sec: 0, tv_nsec: UTIME_NOW },
            Time::At(tv_sec) => Timespec { tv_sec, tv_nsec: 0 },
        }
    }
}

/// What the format leaves out is as in Python: the start of 1900.
fn local_seconds(text: &str, format: &str, zone: &TimeZone) -> Result<i64, jiff::Error> {
    let parsed = BrokenDownTime::parse(format, text)?;
    let (year, month, day) = (parsed.year().unwrap_or(1900), parsed.month().unwrap_or(1), parsed.day().unwrap_or(1));
    let date = parsed.to_date().or_else(|_| jiff::civil::Date::new(year, month, day))?;
    Ok(zone.to_timestamp(date.to_datetime(parsed.to_time()?))?.as_second())
}

impl Times {
    /// Sets the times of the path itself, not of what a link points at.
    pub fn apply(&self, context: &Context, path: &HostPath) -> Result<Changes> {
        let mut changes = Changes::default();
        if (self.modification, self.access) == (Time::Preserve, Time::Preserve) {
            return Ok(changes);
        }
        let Some(metadata) = paths::look(path)? else { return Ok(changes) };
        let times = [
            ("mtime", self.modification, paths::seconds(metadata.mtime(), metadata.mtime_nsec())),
            ("atime", self.access, paths::seconds(metadata.atime(), metadata.atime_nsec())),
        ];
        for (name, wanted, current) in times {
            if let Some(wanted) = wanted.seconds().filter(|&wanted| wanted != current) {
                changes.record(name, current, wanted);
            }
        }
        if changes.any() && !context.check {
            let times =
                Timestamps { last_access: self.access.timespec(), last_modification: self.modification.timespec() };
            utimensat(CWD, &**path, &times, AtFlags::SYMLINK_NOFOLLOW).map_err(|error| {
                let message = format!("Error while updating modification or access time: {}", os_error(&error.into()));
                Failure::new(message).with("path", path)
            })?;
        }
        Ok(changes)
    }
}
