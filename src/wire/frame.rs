//! Messages as bytes: a length, a route and MessagePack.

use std::io::{self, ErrorKind, Read};

use serde::Serialize;
use serde::de::{DeserializeOwned, DeserializeSeed};

use super::census::{Census, MAX_VALUES};

/// Which helper a frame is for, or from. The login user's helper passes the others' frames on unread.
pub type Route = u32;

/// The helper at the other end of the stream itself.
pub const DIRECT: Route = 0;

pub const MAX_LENGTH: usize = 256 << 20;
const MAX_DEPTH: usize = 200;

pub type Header = [u8; 8];

pub struct Frame {
    pub route: Route,
    pub body: Vec<u8>,
}

pub fn encode(route: Route, message: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; size_of::<Header>()];
    rmp_serde::encode::write(&mut bytes, message).map_err(io::Error::other)?;
    let (head, body) = bytes.split_at_mut(size_of::<Header>());
    head.copy_from_slice(&header(route, checked_length(body.len())?));
    Ok(bytes)
}

/// The route, and the length of the body that follows.
pub fn parse_header(header: Header) -> io::Result<(Route, usize)> {
    let both = u64::from_be_bytes(header);
    Ok((both as Route, checked_length((both >> 32) as usize)?))
}

fn header(route: Route, length: usize) -> Header {
    ((length as u64) << 32 | u64::from(route)).to_be_bytes()
}

fn checked_length(length: usize) -> io::Result<usize> {
    if length > MAX_LENGTH {
        let message = format!("a message of {length} bytes is over the limit of {} MiB", MAX_LENGTH >> 20);
        return Err(io::Error::new(ErrorKind::InvalidData, message));
    }
    Ok(length)
}

impl Frame {
    pub fn read(stream: &mut impl Read) -> io::Result<Frame> {
        let mut header = Header::default();
        stream.read_exact(&mut header)?;
        let (route, length) = parse_header(header)?;
        let mut body = vec![0; length];
        stream.read_exact(&mut body)?;
        Ok(Frame { route, body })
    }

    /// The same message, on another route.
    pub fn rerouted(&self, route: Route) -> Vec<u8> {
        [&header(route, self.body.len())[..], &self.body].concat()
    }

    pub fn decode<T: DeserializeOwned>(&self) -> io::Result<T> {
        let decoder = || {
            let mut decoder = rmp_serde::Deserializer::from_read_ref(&self.body);
            decoder.set_max_depth(MAX_DEPTH);
            decoder
        };
        let counted = if self.body.len() > MAX_VALUES { Census(&mut 0).deserialize(&mut decoder()) } else { Ok(()) };
        counted
            .and_then(|()| T::deserialize(&mut decoder()))
            .map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;

    fn decode(body: Vec<u8>) -> io::Result<Json> {
        Frame { route: DIRECT, body }.decode()
    }

    #[test]
    fn a_message_survives_a_change_of_route() {
        let message = json!({"text": "x".repeat(MAX_VALUES), "rest": [1, -1, 0.5, null, true]});
        let frame = Frame::read(&mut &encode(7, &message).unwrap()[..]).unwrap();
        assert_eq!(frame.route, 7);
        let frame = Frame::read(&mut &frame.rerouted(9)[..]).unwrap();
        assert_eq!((frame.route, frame.decode::<Json>().unwrap()), (9, message));
    }

    #[test]
    fn a_frame_that_is_cut_short_is_an_error() {
        let bytes = encode(DIRECT, &"text").unwrap();
        assert!((0..bytes.len()).all(|length| Frame::read(&mut &bytes[..length]).is_err()));
    }

    #[test]
    fn length_depth_and_count_are_bounded() {
        assert!(parse_header(header(DIRECT, MAX_LENGTH)).is_ok());
        assert!(parse_header(header(DIRECT, MAX_LENGTH + 1)).is_err());
        let (list_of_one, long_list, null) = (0x91, 0xdd, 0xc0);
        assert!(decode([vec![list_of_one; 100], vec![null]].concat()).is_ok());
        assert!(decode([vec![list_of_one; 100_000], vec![null]].concat()).is_err());
        let nulls = [&[long_list][..], &(MAX_VALUES as u32).to_be_bytes(), &vec![null; MAX_VALUES]].concat();
        assert!(decode(nulls).unwrap_err().to_string().contains("more than"));
    }
}
