//! Checksums of streams, in constant memory.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use sha2::digest::DynDigest;

use crate::modules::framework::choices;

choices! {
    pub enum Algorithm {
        Md5 = "md5", Sha1 = "sha1", Sha224 = "sha224", Sha256 = "sha256", Sha384 = "sha384", Sha512 = "sha512",
    }
}

impl Algorithm {
    pub fn of_bytes(self, bytes: &[u8]) -> String {
        let mut hashing = self.hashing(io::sink());
        hashing.state.update(bytes);
        hashing.finish().0
    }

    pub fn of_file(self, path: &Path) -> io::Result<String> {
        let mut hashing = self.hashing(io::sink());
        pour(&mut File::open(path)?, &mut hashing)?;
        Ok(hashing.finish().0)
    }

    /// Wraps a writer or a reader, to hash what passes through it.
    pub fn hashing<W>(self, onward: W) -> Hashing<W> {
        let state: Box<dyn DynDigest> = match self {
            Algorithm::Md5 => Box::<md5::Md5>::default(),
            Algorithm::Sha1 => Box::<sha1::Sha1>::default(),
            Algorithm::Sha224 => Box::<sha2::Sha224>::default(),
            Algorithm::Sha256 => Box::<sha2::Sha256>::default(),
            Algorithm::Sha384 => Box::<sha2::Sha384>::default(),
            Algorithm::Sha512 => Box::<sha2::Sha512>::default(),
        };
        Hashing { state, onward }
    }
}

pub struct Hashing<W> {
    state: Box<dyn DynDigest>,
    onward: W,
}

impl<W> Hashing<W> {
    /// The checksum in hexadecimal, and what was wrapped.
    pub fn finish(self) -> (String, W) {
        (hex::encode(self.state.finalize()), self.onward)
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.onward.write(bytes)?;
        self.state.update(&bytes[..written]);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.onward.flush()
    }
}

impl<R: Read> Read for Hashing<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.onward.read(buffer)?;
        self.state.update(&buffer[..length]);
        Ok(length)
    }
}

/// `io::copy` in larger steps.
pub fn pour(from: impl Read, to: &mut impl Write) -> io::Result<u64> {
    io::copy(&mut BufReader::with_capacity(128 << 10, from), to)
}
