//! The flags that `lsattr` shows and `chattr` sets.

use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use crate::os;

/// Each flag's letter, its bit and Ansible's name for it, in the order that `lsattr` prints them.
const FLAGS: [(char, u32, Option<&str>); 22] = [
    ('s', 0x1, Some("zero")),
    ('u', 0x2, Some("undelete")),
    ('S', 0x8, Some("synchronous")),
    ('D', 0x1_0000, Some("dirsync")),
    ('i', 0x10, Some("immutable")),
    ('a', 0x20, Some("append")),
    ('d', 0x40, Some("nodump")),
    ('A', 0x80, Some("noatime")),
    ('c', 0x4, Some("compressed")),
    ('E', 0x800, Some("encrypted")),
    ('j', 0x4000, Some("journalled")),
    ('I', 0x1000, Some("indexed")),
    ('t', 0x8000, Some("notail")),
    ('T', 0x2_0000, Some("blockroot")),
    ('e', 0x8_0000, Some("extents")),
    ('C', 0x80_0000, Some("nocow")),
    ('x', 0x200_0000, None),
    ('F', 0x4000_0000, None),
    ('N', 0x1000_0000, Some("inline")),
    ('P', 0x2000_0000, None),
    ('V', 0x10_0000, None),
    ('m', 0x400, None),
];

/// These describe how the file is stored, so `=` leaves them as they are.
const STORAGE: &str = "EIeNV";

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Flags(u32);

impl Flags {
    pub fn letters(self) -> String {
        self.entries().map(|(letter, ..)| letter).collect()
    }

    pub fn names(self) -> Vec<&'static str> {
        self.entries().filter_map(|(.., name)| name).collect()
    }

    /// The result of `+letters`, `-letters`, or `=letters` with or without its sign. An unknown letter is the error.
    pub fn changed_by(self, request: &str) -> Result<Flags, char> {
        let asked = bits(request.strip_prefix(['+', '-', '=']).unwrap_or(request))?;
        Ok(Flags(match request.chars().next() {
            None | Some('+') => self.0 | asked,
            Some('-') => self.0 & !asked,
            Some(_) => self.0 & bits(STORAGE)? | asked,
        }))
    }

    fn entries(self) -> impl Iterator<Item = (char, u32, Option<&'static str>)> {
        FLAGS.into_iter().filter(move |(_, bit, _)| self.0 & bit != 0)
    }
}

fn bits(letters: &str) -> Result<u32, char> {
    let bit = |letter| FLAGS.iter().find(|flag| flag.0 == letter).map(|flag| flag.1).ok_or(letter);
    letters.chars().try_fold(0, |bits, letter| Ok(bits | bit(letter)?))
}

/// An open file or folder. Other kinds have no flags, and opening a device could disturb it.
pub struct Inode(File);

impl Inode {
    pub fn open(path: &Path) -> io::Result<Inode> {
        let kind = path.symlink_metadata()?.file_type();
        if !kind.is_file() && !kind.is_dir() {
            return Err(rustix::io::Errno::OPNOTSUPP.into());
        }
        File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOFOLLOW).open(path).map(Inode)
    }

    pub fn flags(&self) -> io::Result<Flags> {
        os::inode_flags(&self.0).map(Flags)
    }

    pub fn set_flags(&self, flags: Flags) -> io::Result<()> {
        os::set_inode_flags(&self.0, flags.0)
    }

    /// The generation number, where the file system keeps one.
    pub fn version(&self) -> Option<u32> {
        os::inode_version(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requests_read_as_chattr_reads_them() {
        let current = Flags(bits("de").unwrap());
        for (request, expected) in [("+i", "ide"), ("-d", "e"), ("A", "Ae"), ("=", "e"), ("", "de")] {
            assert_eq!(current.changed_by(request).unwrap().letters(), expected);
        }
        assert_eq!(current.changed_by("+q"), Err('q'));
    }
}
