//! What frames hold. Many calls share one stream, so every message names its call.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use super::escalation::{Launch, Refusal};
use super::frame::Route;
use super::{Call, Outcome};

pub type CallId = u64;

/// The most content in one frame.
pub const CHUNK: usize = 128 << 10;

/// How many bytes of a call's payloads may be on their way or unread.
pub const WINDOW: usize = 8 << 20;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Call {
        posted: Posted,
        /// Run it even if the helper is stale.
        insist: bool,
    },
    /// Calls that are sent before their time. Each is answered by itself, with `Stale` if it did not run.
    Batch(Vec<Posted>, Pace),
    Payload {
        id: CallId,
        piece: Piece,
    },
    Cancel {
        id: CallId,
    },
    /// Start a helper as another user, by giving `script` to the shell that `launch` leads to.
    Become {
        route: Route,
        launch: Launch,
        script: String,
    },
    /// End that helper before going on to the next request.
    Retire {
        route: Route,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Posted {
    pub id: CallId,
    pub call: Call,
    /// The call's first payloads; the rest are sent when they are wanted.
    pub inline: Vec<ByteBuf>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub enum Pace {
    /// One after another. None starts after a cancellation, or once the controller has gone.
    InOrder,
    /// For calls that have no effect.
    SideBySide,
}

#[derive(Serialize, Deserialize)]
pub enum Piece {
    More(ByteBuf),
    Last(ByteBuf),
    /// The controller could not read the rest.
    Broken(String),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    Call {
        id: CallId,
        progress: Progress,
    },
    /// A become helper did not start, so nothing that was sent to it has run.
    Refused {
        route: Route,
        refusal: Refusal,
    },
    /// A become helper has gone.
    Ended {
        route: Route,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Progress {
    Want(Vec<usize>),
    /// The module has read this many more bytes of its payloads.
    Consumed(usize),
    Download(ByteBuf),
    /// What a command has just written to descriptor 1 or 2.
    Output {
        descriptor: u8,
        bytes: ByteBuf,
    },
    Done(Box<Outcome>),
    /// The call has not run, because a helper that started now would have another environment, or its batch has ended.
    Stale,
}
