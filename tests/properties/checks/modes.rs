//! File modes. The first four bytes are the file's mode and the umask, and the rest is the text.

use runbook::compat::mode::{self, Subject};

pub fn check(input: &[u8]) {
    let Some((&[a, b, c, d], text)) = input.split_first_chunk() else { return };
    let Ok(text) = str::from_utf8(text) else { return };
    let (bits, umask) = (u32::from(u16::from_be_bytes([a, b])), u32::from(u16::from_be_bytes([c, d])) & 0o777);
    let subject = Subject { mode: bits, is_directory: bits & 0o40000 != 0, umask };
    let on = |mode: u32, text: &str| mode::resolve(text, Subject { mode, ..subject });
    let Ok(result) = on(bits, text) else { return };
    assert!(result <= 0o7777);
    assert_eq!(on(!bits, &mode::format(result)), Ok(result));
    if text.contains(|c: char| c.is_ascii_digit()) {
        return assert_eq!(on(!bits, text), Ok(result), "a number says everything");
    }
    assert_eq!(text.split(',').try_fold(bits, on), Ok(result), "clauses apply in turn");
    let granted = result & !bits;
    assert!(text.contains(['+', '=']) || granted == 0);
    assert!(text.contains(['-', '=']) || bits & 0o7777 & !result == 0);
    assert!(text.contains('s') || granted & 0o6000 == 0);
    assert!(text.contains(['a', 'u', 'g', 'o', 'X']) || granted & umask == 0);
    let spares_others = |clause: &str| {
        clause.split(['+', '-', '=']).next().is_some_and(|who| !who.is_empty() && !who.contains(['a', 'o']))
    };
    assert!(!text.split(',').all(spares_others) || (result ^ bits) & 0o1007 == 0);
}
