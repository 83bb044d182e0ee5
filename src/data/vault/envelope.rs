//! The text of a vault: a header line, then salt, signature and ciphertext, hex-encoded twice.

use crate::data::{Diagnostic, Result};

/// The id of a vault or a password that names none.
pub const DEFAULT_ID: &str = "default";
const MAGIC: &str = "$ANSIBLE_VAULT";
const CIPHER: &str = "AES256";
const LINE_WIDTH: usize = 80;

pub fn is_encrypted(bytes: &[u8]) -> bool {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).starts_with(MAGIC.as_bytes())
}

pub struct Envelope {
    pub id: Option<String>,
    pub salt: Vec<u8>,
    pub signature: Vec<u8>,
    pub ciphertext: Vec<u8>,
}

impl Envelope {
    pub fn parse(bytes: &[u8]) -> Result<Envelope> {
        if !is_encrypted(bytes) {
            return Err(Diagnostic::new("Input is not vault encrypted data."));
        }
        let text = String::from_utf8_lossy(bytes);
        let (header, body) = text.split_once('\n').unwrap_or((&text, ""));
        let id = match header.split(';').map(str::trim).collect::<Vec<_>>()[..] {
            _ if body.trim().is_empty() => {
                return Err(Diagnostic::new("Vault format error: nothing follows the header line.")
                    .help("write an inline value as '!vault |', which keeps its lines apart"));
            }
            [_, _, CIPHER] => None,
            [_, _, CIPHER, id, ..] => Some(id.to_owned()),
            [_, _, cipher, ..] => return Err(Diagnostic::new(format!("Cipher '{cipher}' could not be found."))),
            _ => return Err(Diagnostic::new("Vault envelope format error.")),
        };
        let [salt, signature, ciphertext] = decode_body(body).map_err(|problem| {
            Diagnostic::new(format!("Vault format {problem}")).help("the encrypted text was cut short or edited")
        })?;
        Ok(Envelope { id, salt, signature, ciphertext })
    }

    pub fn to_text(&self) -> String {
        let mut text = match &self.id {
            Some(id) => format!("{MAGIC};1.2;{CIPHER};{id}\n"),
            None => format!("{MAGIC};1.1;{CIPHER}\n"),
        };
        let body = [&self.salt, &self.signature, &self.ciphertext].map(hex::encode).join("\n");
        text.extend(body.as_bytes().chunks(LINE_WIDTH / 2).map(|line| hex::encode(line) + "\n"));
        text
    }
}

fn decode_body(body: &str) -> Result<[Vec<u8>; 3], &'static str> {
    let decode = |digits: &[u8]| {
        hex::decode(digits).map_err(|error| match error {
            hex::FromHexError::OddLength => "unhexlify error: Odd-length string",
            _ => "unhexlify error: Non-hexadecimal digit found",
        })
    };
    let fields = decode(body.split_ascii_whitespace().collect::<String>().as_bytes())?;
    let fields: Vec<_> = fields.split(|&byte| byte == b'\n').map(decode).collect::<Result<_, _>>()?;
    fields.try_into().map_err(|_| "error: expected a salt, a signature and a ciphertext")
}
