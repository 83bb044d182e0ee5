//! Which publisher offers the installed version of a package, from the lists that apt has downloaded.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use super::field;
use super::status::Package;
use crate::modules::facts::root::Root;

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
                let _ = origins.scan(BufReader::with_capacity(256 << 10, list), origin);
            }
        }
        origins
    }

    fn scan(&mut self, mut list: impl BufRead, origin: &str) -> io::Result<()> {
        let (mut line, mut versions) = (Vec::new(), None);
        while list.read_until(b'\n', &mut line)? > 0 {
            if let Some(name) = line.strip_prefix(b"Package:") {
                versions = str::from_utf8(name.trim_ascii()).ok().and_then(|name| self.0.get_mut(name));
            } else if let (Some(versions), Some(offered)) = (&mut versions, line.strip_prefix(b"Version:")) {
                let unknown = versions
                    .iter_mut()
                    .filter(|(version, found)| found.is_empty() && version.as_bytes() == offered.trim_ascii());
                unknown.for_each(|(_, found)| *found = origin.into());
            }
            line.clear();
        }
        Ok(())
    }

    /// Empty if no list has it.
    pub fn of(&self, package: &Package) -> &str {
        let mut versions = self.0.get(&*package.name).into_iter().flatten();
        versions.find(|(version, _)| *version == package.version).map_or("", |(_, origin)| origin)
    }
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
