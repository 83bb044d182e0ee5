//! The table in which dnf says what it is going to do.

use crate::modules::packages::redhat::rpm::Package;

#[derive(Default)]
pub struct Transaction {
    changes: Vec<(Change, Package)>,
    streams: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Install,
    Upgrade,
    Downgrade,
    Remove,
}

impl Transaction {
    pub fn parse(printed: &str) -> Transaction {
        let mut sections: Vec<(&str, Vec<&str>)> = Vec::new();
        for line in printed.lines().take_while(|line| !line.starts_with("Transaction Summary")) {
            match sections.last_mut() {
                // A long name pushes the rest of its row onto the next line, so rows are found by their words.
                Some((_, words)) if line.starts_with(' ') => {
                    words.extend(line.split_whitespace().take_while(|word| *word != "replacing"))
                }
                _ => sections.push((line, Vec::new())),
            }
        }
        let mut transaction = Transaction::default();
        for (heading, words) in sections {
            let change = match heading.split([' ', ':']).next() {
                _ if heading == "Enabling module streams:" => {
                    transaction.streams.extend(words.chunks(2).map(|stream| stream.join(":")));
                    continue;
                }
                Some("Installing" | "Reinstalling") => Change::Install,
                Some("Upgrading") => Change::Upgrade,
                Some("Downgrading") => Change::Downgrade,
                Some("Removing") => Change::Remove,
                _ => continue,
            };
            transaction.changes.extend(words.windows(3).filter_map(row).map(|package| (change, package)));
        }
        transaction
    }

    pub fn downgrades(&self) -> bool {
        self.changes.iter().any(|(change, _)| *change == Change::Downgrade)
    }

    /// The lines of `results`. `installed` is what was there before.
    pub fn results(&self, installed: &[Package], only_downloads: bool) -> Vec<String> {
        let mut lines = Vec::from_iter(self.streams.iter().map(|stream| format!("Module {stream} installed.")));
        let arrivals = self.changes.iter().filter(|(change, _)| *change != Change::Remove);
        lines.extend(
            arrivals.map(|(_, it)| format!("{}: {it}", if only_downloads { "Downloaded" } else { "Installed" })),
        );
        for (change, package) in &self.changes {
            let departure = match change {
                Change::Install => None,
                Change::Remove => Some(package),
                _ => installed
                    .iter()
                    .filter(|old| old.name == package.name)
                    .max_by_key(|old| old.architecture == package.architecture),
            };
            lines.extend(departure.map(|old| format!("Removed: {old}")));
        }
        lines
    }
}

/// A name, an architecture and `[epoch:]version-release`.
fn row(words: &[&str]) -> Option<Package> {
    let &[name, architecture, full_version] = words else { return None };
    let is_architecture = ["noarch", "x86_64", "i686", "aarch64", "arm", "ppc", "s390", "riscv"]
        .iter()
        .any(|it| architecture.starts_with(it));
    let (epoch, rest) = full_version.split_once(':').unwrap_or(("", full_version));
    let (version, release) = rest.rsplit_once('-').filter(|_| is_architecture)?;
    Package::parse(&[name, epoch, version, release, architecture].join("|"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_gives_the_results() {
        let printed = "Dependencies resolved.\n====\n Package  Architecture  Version  Repository  Size\n====\n\
            Installing:\n a-very-long-name-that-wraps\n      noarch  2:1.0-1.el9  local  6.1 k\n     replacing  old.noarch 1-1\n\
            Upgrading:\n app  x86_64  2-1  local  0  \nRemoving unused dependencies:\n 389-lib  noarch  1-1  @local  12 \n\
            Skipping packages with broken dependencies:\n bad  noarch  1-1  local  1 k\n\n\
            Transaction Summary\n====\nInstalling:\n again  noarch  1-1\n";
        let installed = [Package::parse("app|(none)|1|1|x86_64").unwrap()];
        let expected = [
            "Installed: a-very-long-name-that-wraps-2:1.0-1.el9.noarch",
            "Installed: app-2-1.x86_64",
            "Removed: app-1-1.x86_64",
            "Removed: 389-lib-1-1.noarch",
        ];
        assert_eq!(Transaction::parse(printed).results(&installed, false), expected);
        assert!(
            Transaction::parse("Dependencies resolved.\nNothing to do.\nComplete!\n")
                .results(&installed, false)
                .is_empty()
        );
    }
}
