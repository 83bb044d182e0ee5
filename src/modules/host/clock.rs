//! The host's local time. jiff's own lookup keeps its answer for minutes, though a task may change the zone, and
//! begins by listing the whole zone database.

use std::path::Path;

use jiff::tz::TimeZone;
use jiff::{Timestamp, Zoned};

use crate::modules::framework::Environment;

/// As the C library chooses it: `TZ`, as a zone's name or a rule, then `/etc/localtime`, then UTC.
pub fn zone(environment: &Environment) -> TimeZone {
    let setting = environment.get("TZ").unwrap_or_else(|| "/etc/localtime".into());
    let name = setting.trim_start_matches(':');
    let file = std::fs::read(Path::new("/usr/share/zoneinfo").join(name));
    file.map_or_else(|_| TimeZone::posix(name), |data| TimeZone::tzif(name, &data)).unwrap_or(TimeZone::UTC)
}

pub fn now(environment: &Environment) -> Zoned {
    Timestamp::now().to_zoned(zone(environment))
}
