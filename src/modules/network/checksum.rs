//! The `checksum` that a download must have.

use super::http::{self, Client};
use crate::modules::framework::{Argument, Environment, Failure, Result};
use crate::modules::host::digest::Algorithm;

pub struct Checksum {
    pub algorithm: Algorithm,
    pub digits: String,
}

impl Checksum {
    /// `ALGORITHM:DIGITS`, or `ALGORITHM:URL` for a list in which to look up the file that `url` names.
    pub fn resolve(text: &str, url: &str, client: &Client) -> Result<Checksum> {
        let malformed = || Failure::new("The checksum parameter has to be in format <algorithm>:<checksum>");
        let (name, value) = text.split_once(':').ok_or_else(malformed)?;
        let algorithm = Algorithm::convert(&name.to_lowercase().into(), &Environment::default()).map_err(|_| {
            let known = Algorithm::CHOICES.join(", ");
            Failure::new(format!("Could not hash with algorithm '{name}'. Available algorithms: {known}"))
        })?;
        let value = if value.contains("://") { look_up(client, value, http::file_name(url))? } else { value.into() };
        let digits = value.replace(|c: char| !c.is_alphanumeric(), "").to_lowercase();
        if digits.is_empty() || !digits.chars().all(|c| c.is_ascii_hexdigit()) {
            return Err(Failure::new("The checksum format is invalid"));
        }
        Ok(Checksum { algorithm, digits })
    }
}

fn look_up(client: &Client, list_url: &str, file: &str) -> Result<String> {
    let list = client.get(list_url)?.bytes()?;
    find(&String::from_utf8_lossy(&list), file).map(String::from).ok_or_else(|| {
        Failure::new(format!("Unable to find a checksum for file '{file}' in '{}'", http::without_login(list_url)))
    })
}

/// A list is a lone checksum, or lines as `sha256sum` prints them, with or without `--tag`.
fn find<'a>(list: &'a str, file: &str) -> Option<&'a str> {
    let list = list.trim_start_matches('\u{feff}').trim();
    if !list.is_empty() && !list.contains(char::is_whitespace) {
        return Some(list);
    }
    list.lines().map(str::trim).find_map(|line| {
        let tagged = line
            .rsplit_once("= ")
            .and_then(|(head, digits)| Some((digits, head.split_once('(')?.1.trim_end().strip_suffix(')')?)));
        let (digits, name) = tagged.or_else(|| line.split_once(char::is_whitespace))?;
        (name == file || name.trim_start().trim_start_matches(['*', '.', '/']) == file.trim_start_matches('.'))
            .then_some(digits)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_list_is_read() {
        let lists = [
            "ab\n",
            "cd  b.tgz\r\nab  a.tgz\r\n",
            "ab *a.tgz",
            "ab  ./a.tgz",
            "SHA256 (a.tgz) = ab",
            "SHA256(a.tgz)= ab",
        ];
        for list in lists {
            assert_eq!(find(list, "a.tgz"), Some("ab"), "{list}");
        }
        assert_eq!(find("ab  data.tgz", "a.tgz"), None);
    }
}
