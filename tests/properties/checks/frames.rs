//! Frames, which a host may fill with anything.

use runbook::wire::frame::{self, Frame, Header};
use runbook::wire::{Reply, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub fn check(input: &[u8]) {
    let mut rest = input;
    if let Ok(frame) = Frame::read(&mut rest) {
        let consumed = &input[..input.len() - rest.len()];
        assert_eq!(frame.rerouted(frame.route), consumed);
        assert!(Frame::read(&mut &consumed[..consumed.len() - 1]).is_err());
    }
    // Whatever its header says, so that a change to the body need not come with one to the length.
    let frame = Frame { route: 1, body: input.get(size_of::<Header>()..).unwrap_or_default().into() };
    is_stable::<Request>(&frame);
    is_stable::<Reply>(&frame);
    is_stable::<serde_json::Value>(&frame);
}

/// A message that was understood can be sent on, and arrives the same.
fn is_stable<Message: Serialize + DeserializeOwned>(frame: &Frame) {
    let Ok(message) = frame.decode::<Message>() else { return };
    let sent = frame::encode(frame.route, &message).unwrap();
    let arrived = Frame::read(&mut &sent[..]).unwrap();
    assert_eq!(frame::encode(arrived.route, &arrived.decode::<Message>().unwrap()).unwrap(), sent);
}
