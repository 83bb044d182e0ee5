//! Who the task runs as, in what environment, and when.

use jiff::Zoned;
use jiff::tz::TimeZone;
use rustix::process::{getegid, geteuid, getgid, getuid};

use super::Survey;
use crate::modules::host::clock;
use crate::modules::host::paths::identity;
use crate::wire::Fields;

pub(super) fn user(survey: &mut Survey) {
    let (accounts, environment) = (&survey.context.accounts, &survey.context.environment);
    let name = ["LOGNAME", "USER"].into_iter().find_map(|name| environment.get(name).filter(|it| !it.is_empty()));
    let user = name.as_ref().and_then(|name| accounts.user_named(name)).or_else(|| accounts.current_user());
    survey.set_if_known("user_id", name.or(user.as_ref().map(|user| user.name.clone())));
    if let Some(user) = user {
        survey.set("user_uid", user.uid);
        survey.set("user_gid", user.gid);
        survey.set("user_gecos", user.comment);
        survey.set("user_dir", user.home);
        survey.set("user_shell", user.shell);
    }
    survey.set("real_user_id", getuid().as_raw());
    survey.set("effective_user_id", geteuid().as_raw());
    survey.set("real_group_id", getgid().as_raw());
    survey.set("effective_group_id", getegid().as_raw());
}

pub(super) fn environment(survey: &mut Survey) {
    let inherited =
        std::env::vars_os().map(|(name, value)| (name.to_string_lossy().into(), value.to_string_lossy().into()));
    let own = survey.context.environment.variables.iter().map(|(name, value)| (name.clone(), value.as_str().into()));
    survey.set("env", inherited.chain(own).collect::<Fields>());
}

pub(super) fn chroot(survey: &mut Survey) {
    let [own, first] =
        ["/", "/proc/1/root/."].map(|path| survey.root.path(path).metadata().ok().as_ref().map(identity));
    // Only root may look at process 1's root, but anyone may compare the mounts that each can see.
    let differs = match first {
        Some(_) => own != first,
        None => !survey.root.text("/proc/self/mounts").lines().any(|line| line.split(' ').nth(1) == Some("/")),
    };
    survey
        .set("is_chroot", differs || survey.context.environment.get("debian_chroot").is_some_and(|it| !it.is_empty()));
}

pub(super) fn date_time(survey: &mut Survey) {
    survey.set("date_time", describe_moment(&clock::now(&survey.context.environment)));
}

fn describe_moment(now: &Zoned) -> Fields {
    let utc = now.with_time_zone(TimeZone::UTC);
    let year = [1, 7].into_iter().filter_map(|month| now.with().day(1).month(month).build().ok());
    let summer = year.max_by_key(Zoned::offset).unwrap_or_else(|| now.clone());
    let formats = [
        ("year", now, "%Y"),
        ("month", now, "%m"),
        ("weekday", now, "%A"),
        ("weekday_number", now, "%w"),
        ("weeknumber", now, "%W"),
        ("day", now, "%d"),
        ("hour", now, "%H"),
        ("minute", now, "%M"),
        ("second", now, "%S"),
        ("epoch", now, "%s"),
        ("epoch_int", now, "%s"),
        ("date", now, "%Y-%m-%d"),
        ("time", now, "%H:%M:%S"),
        ("iso8601_micro", &utc, "%Y-%m-%dT%H:%M:%S.%6fZ"),
        ("iso8601", &utc, "%Y-%m-%dT%H:%M:%SZ"),
        ("iso8601_basic", now, "%Y%m%dT%H%M%S%6f"),
        ("iso8601_basic_short", now, "%Y%m%dT%H%M%S"),
        ("tz", now, "%Z"),
        ("tz_dst", &summer, "%Z"),
        ("tz_offset", now, "%z"),
    ];
    formats
        .into_iter()
        .map(|(name, moment, format)| (name.into(), moment.strftime(format).to_string().into()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_moment_is_local_except_in_iso_8601() {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let facts = describe_moment(&jiff::civil::datetime(2027, 1, 2, 0, 30, 5, 120_000).to_zoned(zone).unwrap());
        let values =
            ["iso8601_micro", "iso8601_basic", "weeknumber", "tz", "tz_dst", "tz_offset"].map(|name| &facts[name]);
        assert_eq!(values, ["2027-01-01T23:30:05.000120Z", "20270102T003005000120", "00", "CET", "CEST", "+0100"]);
    }
}
