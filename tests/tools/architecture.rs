//! Each folder in `src/` uses only those above it in the table of `docs/architecture.md`.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The row of each folder, from a first cell such as `` `inventory/`, `playbook/` ``.
fn rows(page: &str) -> HashMap<&str, usize> {
    let table = page.lines().skip_while(|line| !line.starts_with("| Folder")).take_while(|line| line.starts_with('|'));
    let cells = table.skip(2).filter_map(|line| line.split('|').nth(1)).enumerate();
    cells.flat_map(|(row, cell)| cell.split(',').map(move |name| (name.trim_matches([' ', '`', '/']), row))).collect()
}

/// The first name of each path that starts at the crate's root. `depth` is how many `super` lead there.
fn roots(code: &str, depth: usize) -> Vec<&str> {
    let is_in_name = |c: char| c.is_alphanumeric() || c == '_';
    let (climb, mut found) = ("super::".repeat(depth), Vec::new());
    for line in code.lines().filter(|line| !line.trim_start().starts_with("//")) {
        for rest in line.split("crate::").skip(1).chain(line.split(&climb).skip(1)) {
            found.extend(rest.split(|c| !is_in_name(c)).next());
        }
    }
    found
}

#[test]
fn dependencies_point_one_way() {
    let page = fs::read_to_string(Path::new(ROOT).join("docs/architecture.md")).unwrap();
    let (rows, sources, mut faults) = (rows(&page), Path::new(ROOT).join("src"), BTreeSet::new());
    for entry in walkdir::WalkDir::new(&sources).min_depth(2).into_iter().map(Result::unwrap) {
        let file = entry.path().strip_prefix(&sources).unwrap();
        let folder = file.iter().next().unwrap().to_str().unwrap();
        if folder == "bin" || file.extension().is_none_or(|extension| extension != "rs") {
            continue;
        }
        let own = rows.get(folder).unwrap_or_else(|| panic!("{folder}/ is not in the table"));
        let code = fs::read_to_string(entry.path()).unwrap();
        if code.contains("use crate::{") {
            faults.insert(format!("{} must import from each folder by itself", file.display()));
        }
        for used in roots(&code, entry.depth() - usize::from(file.ends_with("mod.rs"))) {
            if used != folder && rows.get(used).is_some_and(|row| row >= own) {
                faults.insert(format!("{} uses {used}/", file.display()));
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn both_ways_to_the_root_are_seen() {
    let code = "use crate::cli::Exit;\n// crate::engine\nlet a = super::super::report::error(super::own());";
    assert_eq!(roots(code, 2), ["cli", "report"]);
}
