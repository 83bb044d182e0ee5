//! `alternatives`.

use std::collections::{BTreeMap, BTreeSet};

use crate::modules::framework::{
    Context, Declaration, Effects, Failure, Given, HostPath, Module, Result, at_least_one, choices, parameters,
};
use crate::modules::host::diff::Changes;
use crate::modules::system::words;
use crate::wire::{Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "alternatives",
        Effects::Converges,
        "Registers or selects the program behind a generic name, with `update-alternatives`.",
    )
    .also_named(&["community.general.alternatives"]),
    run,
};

choices! {
    enum State { Present = "present", Selected = "selected", Absent = "absent", Auto = "auto" }
}

parameters! {
    struct Args {
        /// The generic name, such as `editor`.
        name: String,
        /// The real program.
        path: Option<HostPath>,
        /// On Red Hat's systems, the family of alternatives that it belongs to, or to select.
        family: Option<String>,
        /// The link that leads to the selected program. Needed for a new name.
        link: Option<HostPath>,
        /// Its rank when the choice is automatic. A new one gets 50.
        priority: Option<i64>,
        /// `present` registers it, `selected` also chooses it, and `auto` lets the highest priority win.
        state: State = "selected",
        /// Links that change together with the main one, each with a `name`, a `link` and a `path`.
        subcommands | "slaves": Option<Vec<Fields>>,
    }
}

parameters! {
    struct Follower {
        /// Its generic name.
        name: String,
        /// The link that leads to it.
        link: HostPath,
        /// The real file.
        path: HostPath,
    }
}

static FOLLOWER: Declaration = Declaration::new::<Follower>("alternatives", Effects::None, "One of `subcommands`.");

/// What `--display` says about a name.
#[derive(Debug, Default, PartialEq)]
struct Group<'a> {
    is_manual: bool,
    selected: Option<&'a str>,
    /// Red Hat's tool shows no links.
    link: Option<&'a str>,
    follower_links: BTreeMap<&'a str, &'a str>,
    alternatives: Vec<Alternative<'a>>,
}

#[derive(Debug, Default, PartialEq)]
struct Alternative<'a> {
    path: &'a str,
    family: Option<&'a str>,
    priority: i64,
    /// Names and paths.
    followers: BTreeSet<(&'a str, &'a str)>,
}

impl<'a> Group<'a> {
    fn parse(shown: &'a str) -> Group<'a> {
        let mut group = Group::default();
        for line in shown.lines().map(str::trim) {
            let follower = line.strip_prefix("slave ").or(line.strip_prefix("follower "));
            if let Some((path, rank)) = line.rsplit_once(" - ").filter(|_| line.starts_with('/')) {
                let after = |label| rank.split(' ').skip_while(|word| *word != label).nth(1);
                let priority = after("priority").and_then(|digits| digits.parse().ok()).unwrap_or_default();
                group.alternatives.push(Alternative { path, family: after("family"), priority, ..Default::default() });
            } else if let (Some(follower), Some(last)) = (follower, group.alternatives.last_mut()) {
                last.followers.extend(follower.split_once(": ").filter(|(_, path)| *path != "(null)"));
            } else if let Some(follower) = follower {
                group.follower_links.extend(follower.split_once(" is "));
            } else if let Some(path) = line.strip_prefix("link currently points to ") {
                group.selected = Some(path);
            } else if let Some((name, link)) = line.strip_prefix("link ").and_then(|rest| rest.split_once(" is ")) {
                group.link = group.link.or(Some(link).filter(|_| !name.contains(' ')));
            } else {
                group.is_manual |= line.ends_with(" - manual mode") || line.ends_with(" - status is manual.");
            }
        }
        group
    }

    fn find(&self, path: Option<&str>) -> Option<&Alternative<'a>> {
        self.alternatives.iter().find(|alternative| Some(alternative.path) == path)
    }

    fn has_followers(&self, alternative: &Alternative, wanted: &[Follower]) -> bool {
        let is_linked = |it: &Follower| self.follower_links.get(&*it.name).is_none_or(|link| *link == it.link.as_str());
        let pairs: BTreeSet<_> = wanted.iter().map(|follower| (&*follower.name, follower.path.as_str())).collect();
        pairs == alternative.followers && wanted.iter().all(is_linked)
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    at_least_one(&[("path", args.path.is_some()), ("family", args.family.is_some())])?;
    words::plain_name("name", &args.name)?;
    let read = |fields| Given { fields, environment: &context.environment }.parse::<Follower>(&FOLLOWER);
    let followers =
        args.subcommands.as_ref().map(|all| all.iter().map(read).collect::<Result<Vec<_>>>()).transpose()?;
    let shown = context.tool("update-alternatives")?.args(["--display", &args.name]).run()?.stdout;
    let mut work = Work { context, args: &args, changes: Changes::default(), messages: Vec::new() };
    work.converge(&Group::parse(&shown), followers.as_deref())?;
    Ok(Outcome::default().with("msg", work.messages.join(" ")).with_changes(context, work.changes))
}

struct Work<'a> {
    context: &'a Context<'a>,
    args: &'a Args,
    changes: Changes,
    messages: Vec<String>,
}

impl Work<'_> {
    fn converge(&mut self, group: &Group, followers: Option<&[Follower]>) -> Result<()> {
        let Args { name, family, priority, state, .. } = self.args;
        let path = self.args.path.as_ref().map(HostPath::as_str);
        let known = group.find(path);
        if *state == State::Absent {
            let Some(Alternative { path, .. }) = known else { return Ok(()) };
            self.changes.record("state", "present", "absent");
            return self.act(&["--remove", name, path], format!("Remove alternative '{path}' from '{name}'."));
        }
        let is_current = known.is_some_and(|known| {
            priority.is_none_or(|priority| priority == known.priority)
                && followers.is_none_or(|followers| group.has_followers(known, followers))
        });
        if let Some(path) = self.args.path.as_ref().filter(|_| !is_current) {
            self.install(path, group, followers)?;
        }
        let selected_family = group.find(group.selected).and_then(|selected| selected.family);
        let is_selected =
            path.is_some() && group.selected == path || family.is_some() && selected_family == family.as_deref();
        match (state, path.or(family.as_deref())) {
            (State::Selected, Some(choice)) if !is_selected => {
                self.changes.record("selected", group.selected, choice);
                self.act(&["--set", name, choice], format!("Set alternative '{choice}' for '{name}'."))
            }
            (State::Auto, _) if group.is_manual => {
                self.changes.record("mode", "manual", "auto");
                self.act(&["--auto", name], format!("Set alternative to auto for '{name}'."))
            }
            _ => Ok(()),
        }
    }

    fn install(&mut self, path: &HostPath, group: &Group, followers: Option<&[Follower]>) -> Result<()> {
        if !path.exists() {
            return Err(Failure::new(format!("Specified path {path} does not exist")));
        }
        let Some(link) = self.args.link.as_ref().map(HostPath::as_str).or(group.link) else {
            return Err(Failure::new(
                "Needed to install the alternative, but unable to do so as we are missing the link",
            ));
        };
        let (name, known) = (&self.args.name, group.find(Some(path.as_str())));
        let priority = self.args.priority.or(known.map(|known| known.priority)).unwrap_or(50);
        self.changes.record("priority", known.map(|known| known.priority), priority);
        let rank = priority.to_string();
        let mut words = vec!["--install", link, name, path.as_str(), &rank];
        words.extend(self.args.family.iter().flat_map(|family| ["--family", family]));
        match followers {
            Some(all) => {
                words.extend(all.iter().flat_map(|it| ["--slave", it.link.as_str(), &it.name, it.path.as_str()]))
            }
            // Installing again without them would drop those that it has.
            None => {
                let kept = known.iter().flat_map(|known| &known.followers);
                let linked =
                    kept.filter_map(|&(name, path)| Some(["--slave", group.follower_links.get(name)?, name, path]));
                words.extend(linked.flatten());
            }
        }
        self.act(&words, format!("Install alternative '{path}' for '{name}'."))
    }

    /// The tool takes a fixed number of words after each option, so none of them can become an option.
    fn act(&mut self, words: &[&str], message: String) -> Result<()> {
        self.messages.push(message);
        if self.context.check {
            return Ok(());
        }
        self.context.tool("update-alternatives")?.args(words).succeed().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::modules::testing::Scratch;

    const DEBIAN: &str = "sh - manual mode
  link best version is /bin/sh
  link currently points to /bin/other
  link sh is /usr/bin/shell
  slave sh.1 is /man/sh.1
/bin/other - priority -5
/bin/sh - priority 10
  slave sh.1: /man/dash.1
";

    #[test]
    fn runs_only_the_steps_that_are_needed() {
        let follower = json!([{"name": "sh.1", "link": "/man/sh.1", "path": "/man/dash.1"}]);
        for (mut args, expected) in [
            (json!({"path": "/bin/other", "priority": -5}), ""),
            (json!({"path": "/bin/sh", "state": "present", "subcommands": follower}), ""),
            (json!({"path": "/bin/sh"}), "--set sh /bin/sh\n"),
            (json!({"path": "/bin/sh", "state": "absent"}), "--remove sh /bin/sh\n"),
            (
                json!({"path": "/bin/sh", "priority": 7, "state": "auto"}),
                "--install /usr/bin/shell sh /bin/sh 7 --slave /man/sh.1 sh.1 /man/dash.1\n--auto sh\n",
            ),
        ] {
            let mut scratch = Scratch::default();
            scratch.stand_in(
                "update-alternatives",
                r#"if [ "$1" = --display ]; then cat shown; else echo "$@" >>log; fi"#,
            );
            scratch.write("shown", DEBIAN);
            scratch.write("log", "");
            args["name"] = "sh".into();
            assert_eq!(scratch.succeed("alternatives", args).changed, !expected.is_empty());
            assert_eq!(scratch.read("log"), expected);
        }
    }

    #[test]
    fn reads_red_hats_form() {
        let shown = "java - status is manual.\n link currently points to /j\n/j - family jdk.x86_64 priority 3\n \
                     follower a: (null)\n follower b: /b\nCurrent `best' version is /j.\n";
        let java = Alternative { path: "/j", family: Some("jdk.x86_64"), priority: 3, followers: [("b", "/b")].into() };
        let expected = Group { is_manual: true, selected: Some("/j"), alternatives: vec![java], ..Group::default() };
        assert_eq!(Group::parse(shown), expected);
    }
}
