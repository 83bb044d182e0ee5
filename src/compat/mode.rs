//! File modes as Ansible reads them: a number, octal digits, or `chmod`'s symbols.

const ALL: u32 = 0o7777;

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("bad symbolic permission for mode: {0}")]
pub struct ModeError(String);

/// What a symbolic mode is relative to.
#[derive(Clone, Copy)]
pub struct Subject {
    pub mode: u32,
    pub is_directory: bool,
    pub umask: u32,
}

/// One of user, group and other: how far left its `rwx` bits are, and its special bit with the letter for it.
#[derive(Clone, Copy)]
struct Class {
    shift: u32,
    special: (char, u32),
}

impl Class {
    fn named(letter: char) -> Option<Class> {
        match letter {
            'u' => Some(Class { shift: 6, special: ('s', 0o4000) }),
            'g' => Some(Class { shift: 3, special: ('s', 0o2000) }),
            'o' => Some(Class { shift: 0, special: ('t', 0o1000) }),
            _ => None,
        }
    }

    fn bits(self, letter: char, subject: Subject) -> Option<u32> {
        let allowed = |rwx: u32| (rwx << self.shift) & !subject.umask;
        Some(match letter {
            'r' => allowed(4),
            'w' => allowed(2),
            'x' => allowed(1),
            'X' => u32::from(subject.is_directory || subject.mode & 0o111 != 0) << self.shift,
            's' | 't' if letter == self.special.0 => self.special.1,
            's' | 't' => 0,
            _ => (subject.mode >> Class::named(letter)?.shift & 7) << self.shift,
        })
    }
}

/// `0644`, with at least four digits.
pub fn format(mode: u32) -> String {
    format!("0{:03o}", mode & ALL)
}

/// The permission bits that `text` asks for.
pub fn resolve(text: &str, mut subject: Subject) -> Result<u32, ModeError> {
    let digits = text.trim().to_ascii_lowercase().replace('_', "");
    if let Ok(mode) = u32::from_str_radix(digits.strip_prefix("0o").unwrap_or(&digits), 8) {
        return Ok(mode & ALL);
    }
    subject.mode &= ALL;
    for clause in text.split(',') {
        subject.mode = apply_clause(clause, subject).ok_or_else(|| ModeError(clause.into()))?;
    }
    Ok(subject.mode)
}

fn apply_clause(clause: &str, mut subject: Subject) -> Option<u32> {
    const OPERATORS: [char; 3] = ['+', '-', '='];
    let mut parts = clause.split(OPERATORS);
    let who = parts.next()?;
    if !who.is_empty() {
        subject.umask = 0;
    }
    let who = if matches!(who, "" | "a") { "ugo" } else { who };
    let classes: Vec<Class> = who.chars().map(Class::named).collect::<Option<_>>()?;
    for (operator, letters) in clause.matches(OPERATORS).zip(parts) {
        for class in &classes {
            let bits = letters.chars().try_fold(0, |bits, letter| Some(bits | class.bits(letter, subject)?))?;
            subject.mode = match operator {
                "+" => subject.mode | bits,
                "-" => subject.mode & !bits,
                _ => subject.mode & !(7 << class.shift | class.special.1) | bits,
            };
        }
    }
    Some(subject.mode)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn resolves_as_ansible_does() {
        let cases = [
            ("644", 0o600, false, Some(0o644)),
            ("0o710", 0o600, false, Some(0o710)),
            ("u=rw,g=u,o=", 0o644, false, Some(0o660)),
            ("u=rwX,g=rXs,o=t", 0o755, true, Some(0o3750)),
            ("a+X", 0o644, false, Some(0o644)),
            ("go+X", 0o744, false, Some(0o755)),
            ("+w", 0o444, false, Some(0o644)),
            ("u+x-w,o-r", 0o644, false, Some(0o540)),
            ("u=r", 0o4755, false, Some(0o455)),
            ("", 0o640, false, Some(0o640)),
            ("0689", 0o644, false, None),
            ("u=rq", 0o644, false, None),
            ("rw-r--r--", 0o644, false, None),
        ];
        for (text, mode, is_directory, expected) in cases {
            assert_eq!(resolve(text, Subject { mode, is_directory, umask: 0o022 }).ok(), expected, "{text}");
        }
    }
}
