//! Which publisher offers the installed version of a package, from the lists that apt has downloaded.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use memchr::memmem::Finder;

use super::field;
use super::status::Package;
use crate::modules::host::root::Root;

pub const LISTS: &str = "/var/lib/apt/lists";

/// By name and version.
pub struct Origins<'a>(HashMap<&'a str, Vec<(&'a str, String)>>);

impl<'a> Origins<'a> {
    pub fn find(root: &Root, packages: impl Iterator<Item = &'a Package>) -> Origins<'a> {
        let mut origins = Origins(HashMap::new());
        for package in packages {
            origins.0.entry(&package.name).or_default().push((&package.version, String::new()));
        }
        let files = root.list(LISTS);
        for release in &files {
            let Some(prefix) = release.strip_suffix("InRelease").or(release.strip_suffix("Release")) else { continue };
            let text = root.text(&format!("{LISTS}/{release}"));
            let Some(origin) = field(&text, "Origin") else { continue };
            for list in files.iter().filter(|name| name.starts_with(prefix)).filter_map(|name| open(root, name)) {
                // A list that apt is replacing just now only leaves some origins unknown.
                let _ = origins.scan(BufReader::new(list), origin);
            }
        }
        origins
    }

    /// The lists have a million lines, so only those of a wanted package's paragraph are looked at one by one.
    fn scan(&mut self, mut list: impl BufRead, origin: &str) -> io::Result<()> {
        let (finder, mut chunk) = (Finder::new("\nPackage:"), Vec::new());
        while next_paragraphs(&mut list, &mut chunk)? {
            for start in finder.find_iter(&chunk) {
                let mut lines = chunk[start + finder.needle().len()..].split(|&byte| byte == b'\n');
                let name = lines.next().and_then(|name| str::from_utf8(name.trim_ascii()).ok());
                let Some(versions) = name.and_then(|name| self.0.get_mut(name)) else { continue };
                let offered = lines.take_while(|line| !line.is_empty()).find_map(|line| line.strip_prefix(b"Version:"));
                for (version, found) in versions.iter_mut().filter(|(_, found)| found.is_empty()) {
                    if offered.is_some_and(|offered| offered.trim_ascii() == version.as_bytes()) {
                        *found = origin.into();
                    }
                }
            }
        }
        Ok(())
    }

    /// Empty if no list has it.
    pub fn of(&self, package: &Package) -> &str {
        let mut versions = self.0.get(&*package.name).into_iter().flatten();
        versions.find(|(version, _)| *version == package.version).map_or("", |(_, origin)| origin)
    }
}

/// Fills `chunk` with a line end and then whole paragraphs, unless there are no more.
fn next_paragraphs(list: &mut impl BufRead, chunk: &mut Vec<u8>) -> io::Result<bool> {
    chunk.clear();
    chunk.push(b'\n');
    list.by_ref().take(256 << 10).read_to_end(chunk)?;
    while !chunk.ends_with(b"\n\n") && list.read_until(b'\n', chunk)? > 0 {}
    Ok(chunk.len() > 1)
}

fn open(root: &Root, name: &str) -> Option<Box<dyn Read>> {
    let (_, extension) = name.rsplit_once("_Packages")?;
    let file = File::open(root.path(LISTS).join(name)).ok()?;
    match extension {
        "" => Some(Box::new(file)),
        ".lz4" => Some(Box::new(lz4_flex::frame::FrameDecoder::new(file))),
        ".gz" => Some(Box::new(flate2::read::MultiGzDecoder::new(file))),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_paragraph_of_a_long_list_is_found() {
        let names = Vec::from_iter((0..20_000).map(|number| format!("p{number}")));
        let list: String = names.iter().map(|name| format!("Package: {name}\nSize: 1\nVersion: 2\n\n")).collect();
        let versions = || vec![("1", String::new()), ("2", String::new())];
        let mut origins = Origins(names.iter().map(|name| (&**name, versions())).collect());
        origins.scan(list.trim_end().as_bytes(), "Debian").unwrap();
        assert!(origins.0.values().all(|versions| versions[0].1.is_empty() && versions[1].1 == "Debian"));
    }
}
