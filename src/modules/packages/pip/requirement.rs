//! The names that `pip` is given.

use crate::modules::framework::{Failure, Result};
use crate::modules::packages::invoke::operand;

const COMPARISONS: [char; 5] = ['<', '>', '=', '!', '~'];

/// One argument for pip each. The commas of `a[x,y]>1,<2` separate nothing, though they were taken for a list's.
pub fn gather(names: &[String], version: Option<&str>) -> Result<Vec<String>> {
    let mut requirements: Vec<String> = Vec::new();
    for piece in names.iter().flat_map(|name| name.split(',')).map(str::trim).filter(|piece| !piece.is_empty()) {
        let is_comparison = piece.starts_with(COMPARISONS) && !piece.starts_with("~/");
        match requirements.last_mut() {
            Some(last) if is_comparison || last.rfind('[') > last.rfind(']') => *last = format!("{last},{piece}"),
            _ => requirements.push(operand("A package's name", piece)?.into()),
        }
    }
    match (version, &mut requirements[..]) {
        (None, _) | (_, []) => {}
        (Some(_), [only]) if only.contains(COMPARISONS) => {
            return Err(Failure::new(
                "The 'version' argument conflicts with any version specifier provided along with a package name. \
                 Please keep the version specifier, but remove the 'version' argument.",
            ));
        }
        (Some(version), [only]) => {
            *only += &format!("{}{version}", if version.starts_with(COMPARISONS) { "" } else { "==" })
        }
        (Some(_), _) => {
            return Err(Failure::new(
                "'version' argument is ambiguous when installing multiple package distributions. \
                 Please specify version restrictions next to each package in 'name' argument.",
            ));
        }
    }
    Ok(requirements)
}

/// The project's name in its normal form, and what follows it.
pub fn split(requirement: &str) -> (String, &str) {
    let end = requirement.find(|c: char| !c.is_ascii_alphanumeric() && !"-_.".contains(c)).unwrap_or(requirement.len());
    let words: Vec<_> = requirement[..end].split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
    (words.join("-").to_lowercase(), requirement[end..].trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_inside_a_requirement_are_kept() {
        let names = ["a[x", "y]>1", "<2", " b, c!=1,~=1.0"].map(String::from);
        assert_eq!(gather(&names, None).unwrap(), ["a[x,y]>1,<2", "b", "c!=1,~=1.0"]);
        assert_eq!(
            ["1.0", ">1"].map(|version| gather(&["a".into()], Some(version)).unwrap().remove(0)),
            ["a==1.0", "a>1"]
        );
        assert!(gather(&names, Some("1")).is_err() && gather(&["--user".into()], None).is_err());
        assert_eq!(split("Zope._Interface ==5"), ("zope-interface".into(), "==5"));
    }
}
