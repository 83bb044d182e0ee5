//! Text encodings, by the names that Python knows them by.

use encoding_rs::{UTF_16BE, UTF_16LE, mem};

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum EncodingError {
    #[error("unknown encoding: {0}")]
    Unknown(String),
    #[error("the text is not valid {0}")]
    Decode(String),
    #[error("the text has a character that {0} cannot encode")]
    Encode(String),
}

#[derive(Clone, Debug)]
pub struct Encoding {
    name: String,
    codec: Codec,
}

#[derive(Clone, Copy, Debug)]
enum Codec {
    Utf8 { mark: bool },
    Utf16 { big_endian: bool, mark: bool },
    // The web's standard, which the library follows, reads both of these as Windows-1252.
    Ascii,
    Latin1,
    Other(&'static encoding_rs::Encoding),
}

const MARK: &str = "\u{feff}";

impl Encoding {
    pub fn named(name: &str) -> Result<Encoding, EncodingError> {
        let label = name.to_ascii_lowercase().replace('_', "-");
        let codec = match label.replace('-', "").as_str() {
            "utf8" => Codec::Utf8 { mark: false },
            "utf8sig" => Codec::Utf8 { mark: true },
            "utf16" => Codec::Utf16 { big_endian: false, mark: true },
            "utf16le" => Codec::Utf16 { big_endian: false, mark: false },
            "utf16be" => Codec::Utf16 { big_endian: true, mark: false },
            "ascii" | "usascii" => Codec::Ascii,
            "latin1" | "l1" | "iso88591" => Codec::Latin1,
            _ => encoding_rs::Encoding::for_label_no_replacement(label.as_bytes())
                .filter(|found| found.output_encoding() == *found)
                .map(Codec::Other)
                .ok_or_else(|| EncodingError::Unknown(name.into()))?,
        };
        Ok(Encoding { name: name.into(), codec })
    }

    pub fn decode(&self, bytes: Vec<u8>) -> Result<String, EncodingError> {
        let strictly = |codec: &'static encoding_rs::Encoding, bytes: &[u8]| {
            codec.decode_without_bom_handling_and_without_replacement(bytes).map(String::from)
        };
        let text = match self.codec {
            Codec::Utf8 { .. } => String::from_utf8(bytes).ok(),
            Codec::Utf16 { big_endian, mark } if big_endian || mark && bytes.starts_with(b"\xfe\xff") => {
                strictly(UTF_16BE, &bytes)
            }
            Codec::Utf16 { .. } => strictly(UTF_16LE, &bytes),
            Codec::Ascii => String::from_utf8(bytes).ok().filter(|text| text.is_ascii()),
            Codec::Latin1 => Some(mem::decode_latin1(&bytes).into()),
            Codec::Other(codec) => strictly(codec, &bytes),
        };
        let text = text.ok_or_else(|| EncodingError::Decode(self.name.clone()))?;
        Ok(text.strip_prefix(MARK).filter(|_| self.has_mark()).map(String::from).unwrap_or(text))
    }

    pub fn encode(&self, text: &str) -> Result<Vec<u8>, EncodingError> {
        let text = &*[if self.has_mark() { MARK } else { "" }, text].concat();
        let bytes = match self.codec {
            Codec::Utf8 { .. } => Some(text.into()),
            Codec::Utf16 { big_endian: true, .. } => Some(text.encode_utf16().flat_map(u16::to_be_bytes).collect()),
            Codec::Utf16 { .. } => Some(text.encode_utf16().flat_map(u16::to_le_bytes).collect()),
            Codec::Ascii => text.is_ascii().then(|| text.into()),
            Codec::Latin1 => text.chars().map(|c| u8::try_from(c).ok()).collect(),
            Codec::Other(codec) => {
                Some(codec.encode(text)).filter(|(.., lossy)| !lossy).map(|(bytes, ..)| bytes.into())
            }
        };
        bytes.ok_or_else(|| EncodingError::Encode(self.name.clone()))
    }

    fn has_mark(&self) -> bool {
        matches!(self.codec, Codec::Utf8 { mark: true } | Codec::Utf16 { mark: true, .. })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn encodes_as_python_does() {
        let cases: [(&str, &str, &[u8]); 5] = [
            ("UTF_8", "é", b"\xc3\xa9"),
            ("utf-8-sig", "a", b"\xef\xbb\xbfa"),
            ("utf-16", "a", b"\xff\xfea\0"),
            ("latin-1", "é\u{80}", b"\xe9\x80"),
            ("cp1252", "€", b"\x80"),
        ];
        for (name, text, bytes) in cases {
            let encoding = Encoding::named(name).unwrap();
            assert_eq!(encoding.encode(text).unwrap(), bytes);
            assert_eq!(encoding.decode(bytes.into()).unwrap(), text);
        }
        assert!(Encoding::named("latin-1").unwrap().encode("€").is_err());
        assert!(Encoding::named("ascii").unwrap().decode("é".into()).is_err());
    }
}
