//! Editing the lines of `/etc/fstab`.

use crate::compat::text::unescape_bytes;
use crate::modules::system::words;

/// Source, mount point, type, options, dump and pass.
pub type Entry<'a> = [&'a str; 6];

/// The tables of mounts write a space as `\040`.
pub fn unescape(column: &str) -> String {
    String::from_utf8_lossy(&unescape_bytes(column)).into()
}

fn escape(column: &str) -> String {
    column.replace('\\', r"\134").replace(' ', r"\040").replace('\t', r"\011").replace('&', r"\046")
}

fn parse(line: &str) -> Option<Vec<String>> {
    let mut columns: Vec<_> = line.split_whitespace().take_while(|word| !word.starts_with('#')).map(unescape).collect();
    (4..=6).contains(&columns.len()).then(|| {
        columns.resize(6, "0".into());
        columns
    })
}

/// Swap areas all have the same mount point, so they are told apart by their source.
fn concerns(columns: &[String], point: &str, source: Option<&str>) -> bool {
    let is_swap = columns[2] == "swap" && matches!(point, "none" | "swap");
    columns[1] == point && (!is_swap || source.is_none_or(|source| source == columns[0]))
}

/// The new text, unless the entry is there already.
pub fn with_entry(text: &str, entry: Entry) -> Option<String> {
    let own = entry.map(escape).join(" ");
    let (mut lines, mut found, mut changed) = (Vec::new(), false, false);
    for line in text.lines() {
        let old = parse(line).filter(|old| concerns(old, entry[1], Some(entry[0])));
        let differs = old.as_ref().is_some_and(|old| *old != entry);
        (found, changed) = (found || old.is_some(), changed || differs);
        lines.push(if differs { &own } else { line });
    }
    lines.extend((!found).then_some(&*own));
    (changed || !found).then(|| words::join_lines(lines))
}

/// The new text, unless there is no such entry.
pub fn without_entry(text: &str, point: &str, source: Option<&str>) -> Option<String> {
    let kept: Vec<_> =
        text.lines().filter(|line| !parse(line).is_some_and(|old| concerns(&old, point, source))).collect();
    (kept.len() != text.lines().count()).then(|| words::join_lines(kept))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "# /a\nx  /a  ext4  defaults # note\n/s1 none swap sw 0 0";

    #[test]
    fn sets_the_line_for_a_mount_point() {
        for (entry, expected) in [
            (["x", "/a", "ext4", "defaults", "0", "0"], None),
            (["y", "/a", "xfs", "ro", "0", "2"], Some("# /a\ny /a xfs ro 0 2\n/s1 none swap sw 0 0\n".into())),
            (["/s2", "none", "swap", "sw", "0", "0"], Some(format!("{TEXT}\n/s2 none swap sw 0 0\n"))),
            (["a&b", "/c d", "nfs", "ro", "0", "0"], Some(format!("{TEXT}\na\\046b /c\\040d nfs ro 0 0\n"))),
        ] {
            let edited = with_entry(TEXT, entry);
            assert_eq!(edited, expected);
            assert_eq!(with_entry(edited.as_deref().unwrap_or(TEXT), entry), None);
        }
    }

    #[test]
    fn removes_swap_by_its_source_or_all_of_it() {
        assert_eq!(without_entry(TEXT, "none", Some("/s2")), None);
        assert_eq!(without_entry(TEXT, "none", None).as_deref(), Some("# /a\nx  /a  ext4  defaults # note\n"));
    }
}
