//! `locale_gen`.

use crate::modules::framework::{Context, Declaration, Effects, Failure, Module, Result, parameters};
use crate::modules::host::root::Root;
use crate::modules::host::text_file::{TextFile, take_turn};
use crate::modules::system::{State, save, words};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "locale_gen",
        Effects::Converges,
        "Generates or removes locales, through `/etc/locale.gen`.",
    )
    .also_named(&["community.general.locale_gen"]),
    run,
};

parameters! {
    struct Args {
        /// The locales, such as `en_GB.UTF-8`.
        name: Vec<String>,
        /// Whether they should be there.
        state: State = "present",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { name: names, state } = context.arguments()?;
    let _turn = take_turn();
    let path = context.environment.path("/etc/locale.gen");
    let file = TextFile::read(&path)?;
    if !file.exists() {
        return Err(Failure::new(format!("{path} is missing. Is the package \"locales\" installed?")));
    }
    let generated = generated_among(context, &names)?;
    let lists = ["/usr/share/i18n/SUPPORTED", "/usr/local/share/i18n/SUPPORTED"];
    let supported = words::join_lines(lists.map(|list| Root::system().text(list)));
    let is_known = |name: &&String| generated.contains(name) || supported.lines().any(|line| lists_locale(line, name));
    let unknown: Vec<_> = names.iter().filter(|name| !is_known(name)).map(String::as_str).collect();
    if !unknown.is_empty() {
        let message = "The following locales you have entered are not available on your system";
        return Err(Failure::new(format!("{message}: {}", unknown.join(", "))));
    }
    let mut outcome =
        Outcome::default().with("name", names.clone()).with("mechanism", "glibc").with("ubuntu_mode", false);
    if generated.len() == if state == State::Present { names.len() } else { 0 } {
        return Ok(outcome);
    }
    let saved = save(context, &file, &edit(file.text(), &names, state, &supported))?;
    if !context.check {
        context.tool("locale-gen")?.succeed()?;
    }
    // `C.UTF-8` and the like stay, whatever the file says.
    outcome.changed = context.check || saved.rewritten || generated_among(context, &names)? != generated;
    Ok(outcome.with_diffs(saved.diffs))
}

fn generated_among<'a>(context: &Context, names: &'a [String]) -> Result<Vec<&'a String>> {
    let listed = context.tool("locale")?.arg("-a").succeed()?.stdout;
    Ok(names.iter().filter(|name| listed.lines().any(|line| normal(line) == normal(name))).collect())
}

/// The C library writes `en_GB.UTF-8` as `en_GB.utf8`.
fn normal(locale: &str) -> String {
    let (language, charset) = locale.split_once('.').unwrap_or((locale, ""));
    format!("{language}.{}", charset.replace('-', "").to_lowercase())
}

/// A line is the locale and its character set, perhaps commented out.
fn lists_locale(line: &str, name: &str) -> bool {
    let words: Vec<_> = line.trim_start_matches('#').split_whitespace().collect();
    matches!(words[..], [locale, _] if normal(locale) == normal(name))
}

fn edit(text: &str, names: &[String], state: State, supported: &str) -> String {
    let switch = |line: &str| match names.iter().any(|name| lists_locale(line, name)) {
        true => format!("{}{}", if state == State::Present { "" } else { "# " }, line.trim_start_matches('#').trim()),
        false => line.into(),
    };
    let mut lines: Vec<_> = text.lines().map(switch).collect();
    for name in names.iter().filter(|_| state == State::Present) {
        if !lines.iter().any(|line| lists_locale(line, name)) {
            lines.extend(supported.lines().find(|line| lists_locale(line, name)).map(|line| line.trim().into()));
        }
    }
    words::join_lines(lines)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn switches_lines_on_and_off() {
        let text = "# de_DE ISO-8859-1\n# de_DE.UTF-8 UTF-8\nen_GB.UTF-8 UTF-8\n";
        let names = ["de_DE.utf8", "en_GB.UTF-8", "fr_FR.UTF-8"].map(String::from);
        let supported = "fr_FR ISO-8859-1\nfr_FR.UTF-8 UTF-8\n";
        let on = "# de_DE ISO-8859-1\nde_DE.UTF-8 UTF-8\nen_GB.UTF-8 UTF-8\nfr_FR.UTF-8 UTF-8\n";
        assert_eq!(edit(text, &names, State::Present, supported), on);
        assert_eq!(edit(text, &names, State::Absent, supported), text.replace("\nen", "\n# en"));
    }
}
