//! OpenSSH's patterns: `*`, `?`, and lists with `!`.

/// Whether some pattern matches, and no negated one does.
pub fn list_matches<'a>(patterns: impl IntoIterator<Item = &'a str>, name: &str) -> bool {
    let mut found = false;
    for pattern in patterns {
        match pattern.strip_prefix('!') {
            Some(negated) if matches(negated, name) => return false,
            Some(_) => {}
            None => found |= matches(pattern, name),
        }
    }
    found
}

/// Brackets are ordinary characters, as in `[host]:port`, which rules out a glob library.
pub fn matches(pattern: &str, name: &str) -> bool {
    let (mut pattern, mut name) = (pattern.as_bytes(), name.as_bytes());
    let mut last_star = None;
    while let Some((&letter, rest)) = name.split_first() {
        match (pattern.split_first(), last_star) {
            (Some((b'*', after)), _) => (pattern, last_star) = (after, Some((after, rest))),
            (Some((&wanted, after)), _) if wanted == b'?' || wanted == letter => (pattern, name) = (after, rest),
            (_, Some((after, later))) => {
                (pattern, name) = (after, later);
                last_star = Some((after, later.get(1..).unwrap_or_default()));
            }
            (_, None) => return false,
        }
    }
    pattern.iter().all(|&wanted| wanted == b'*')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_as_openssh_does() {
        for (patterns, name, expected) in [
            ("web?", "web1", true),
            ("web?", "web", false),
            ("*.example", "a.b.example", true),
            ("*.example", "a.example.org", false),
            ("a*b*c", "abxbbc", true),
            ("*", "", true),
            ("[*.example]:22*", "[a.example]:2222", true),
            ("*,!db*", "db1", false),
            ("!db*", "web", false),
        ] {
            assert_eq!(list_matches(patterns.split(','), name), expected, "{patterns} on {name}");
        }
    }
}
