//! The order of Debian's versions, as deb-version(7) gives it.

use std::cmp::Ordering;

pub fn compare(a: &str, b: &str) -> Ordering {
    let pairs = parts(a).into_iter().zip(parts(b));
    pairs.fold(Ordering::Equal, |order, (a, b)| order.then_with(|| compare_part(a, b)))
}

/// The epoch, the upstream version and the revision.
fn parts(version: &str) -> [&str; 3] {
    let (epoch, rest) = version.split_once(':').unwrap_or(("", version));
    let (upstream, revision) = rest.rsplit_once('-').unwrap_or((rest, ""));
    [epoch, upstream, revision]
}

fn compare_part(mut a: &str, mut b: &str) -> Ordering {
    while !a.is_empty() || !b.is_empty() {
        let order = next_piece(&mut a).cmp(&next_piece(&mut b));
        if order.is_ne() {
            return order;
        }
    }
    Ordering::Equal
}

/// Takes some non-digits and the number after them, as something that sorts.
fn next_piece<'a>(text: &mut &'a str) -> (Vec<i32>, usize, &'a str) {
    let (letters, rest) = text.split_at(text.find(|c: char| c.is_ascii_digit()).unwrap_or(text.len()));
    let (digits, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit()).unwrap_or(rest.len()));
    *text = rest;
    let weight = |byte: u8| match byte {
        b'~' => -1,
        _ if byte.is_ascii_alphabetic() => byte.into(),
        _ => i32::from(byte) + 256,
    };
    let number = digits.trim_start_matches('0');
    (letters.bytes().map(weight).chain([0]).collect(), number.len(), number)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_sort_as_dpkg_sorts_them() {
        let ascending =
            ["1~~", "1~rc1", "1", "1-1", "1-1+b1", "1a", "1+dfsg", "1.9", "1.10", "99999999999999999999999", "1:0"];
        for pair in ascending.windows(2) {
            assert_eq!(
                (compare(pair[0], pair[1]), compare(pair[1], pair[0])),
                (Ordering::Less, Ordering::Greater),
                "{pair:?}"
            );
        }
        assert_eq!(compare("0:1.01-0", "1.1"), Ordering::Equal);
    }
}
