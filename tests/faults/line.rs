//! The victim's network: a relay on loopback that can pause at an exact byte, and be cut.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    ToHost,
    FromHost,
}

pub struct Line {
    pub port: u16,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    resumed: Condvar,
}

#[derive(Default)]
struct State {
    /// How many more bytes may pass that way.
    pause: Option<(Direction, usize)>,
    sockets: Vec<TcpStream>,
    is_closed: bool,
}

impl Line {
    pub fn to(host_port: u16, pause: Option<(Direction, usize)>) -> Line {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let shared = Arc::new(Shared { state: State { pause, ..State::default() }.into(), ..Shared::default() });
        let line = Line { port: listener.local_addr().unwrap().port(), shared: shared.clone() };
        thread::spawn(move || {
            for near in listener.incoming().flatten().take_while(|_| !shared.state.lock().unwrap().is_closed) {
                let far = TcpStream::connect(("127.0.0.1", host_port)).unwrap();
                for (direction, from, to) in [(Direction::ToHost, &near, &far), (Direction::FromHost, &far, &near)] {
                    to.set_nodelay(true).unwrap();
                    shared.state.lock().unwrap().sockets.push(to.try_clone().unwrap());
                    let (shared, from, to) = (shared.clone(), from.try_clone().unwrap(), to.try_clone().unwrap());
                    thread::spawn(move || shared.carry(direction, &from, &to));
                }
            }
        });
        line
    }

    pub fn is_paused(&self) -> bool {
        matches!(self.shared.state.lock().unwrap().pause, Some((_, 0)))
    }

    pub fn resume(&self) {
        self.shared.state.lock().unwrap().pause = None;
        self.shared.resumed.notify_all();
    }

    /// Ends the connections that exist. A new one can be made.
    pub fn cut(&self) {
        self.shared.state.lock().unwrap().sockets.drain(..).for_each(|socket| drop(socket.shutdown(Shutdown::Both)));
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.shared.state.lock().unwrap().is_closed = true;
        self.cut();
        self.resume();
        let _wakes_the_listener = TcpStream::connect(("127.0.0.1", self.port));
    }
}

impl Shared {
    fn carry(&self, direction: Direction, mut from: &TcpStream, mut to: &TcpStream) {
        let mut buffer = vec![0; 32 << 10];
        while let Ok(length @ 1..) = from.read(&mut buffer) {
            let (now, later) = buffer[..length].split_at(self.admit(direction, length));
            let written = to.write_all(now);
            let is_held = |state: &mut State| state.pause == Some((direction, 0));
            drop(self.resumed.wait_while(self.state.lock().unwrap(), is_held));
            // Nothing is left unread, so that the sender is never stuck on a peer that has gone.
            let _ = written.and_then(|()| to.write_all(later));
        }
        let _ = to.shutdown(Shutdown::Write);
    }

    /// How many of these bytes come before the pause.
    fn admit(&self, direction: Direction, length: usize) -> usize {
        let mut state = self.state.lock().unwrap();
        let Some((_, room)) = state.pause.as_mut().filter(|(paused, _)| *paused == direction) else { return length };
        let admitted = length.min(*room);
        *room -= admitted;
        admitted
    }
}
