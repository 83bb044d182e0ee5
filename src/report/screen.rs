//! The bytes that reach the two output streams, in order, around a footer that is redrawn.

use std::io;
use std::os::fd::AsFd;
use std::sync::Mutex;

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;

use crate::wire::lock;

#[derive(Clone, Copy, PartialEq)]
pub enum Stream {
    Out,
    Err,
}

struct Screen {
    footer_rows: usize,
    is_asking: bool,
    /// Standard output that has not been written yet.
    held: Vec<u8>,
    is_holding: bool,
}

static SCREEN: Mutex<Screen> =
    Mutex::new(Screen { footer_rows: 0, is_asking: false, held: Vec::new(), is_holding: false });

impl Screen {
    fn erase_footer(&mut self) {
        if self.footer_rows > 0 {
            self.held.extend(format!("\r\x1b[{}A\x1b[J", std::mem::take(&mut self.footer_rows)).bytes());
        }
    }

    /// A closed pipe must not stop a run halfway through a play.
    fn flush(&mut self) {
        let _ = write_all(io::stdout(), &self.held);
        self.held.clear();
    }
}

pub(super) fn write(stream: Stream, data: &[u8]) {
    let mut screen = lock(&SCREEN);
    screen.erase_footer();
    if stream == Stream::Err {
        screen.flush();
        let _ = write_all(io::stderr(), data);
        return;
    }
    screen.held.extend(data);
    if !screen.is_holding {
        screen.flush();
    }
}

/// What `print` sends to standard output waits for `flush`, or for the next other output.
pub(super) fn holding(print: impl FnOnce()) {
    lock(&SCREEN).is_holding = true;
    print();
    lock(&SCREEN).is_holding = false;
}

pub(super) fn flush() {
    lock(&SCREEN).flush();
}

pub(super) fn set_footer(text: &str, rows: usize) {
    let mut screen = lock(&SCREEN);
    screen.erase_footer();
    if !screen.is_asking {
        screen.held.extend(text.bytes());
        screen.footer_rows = rows;
    }
    screen.flush();
}

/// Keeps the footer away while the user is asked something.
pub(super) fn without_footer<T>(ask: impl FnOnce() -> T) -> T {
    lock(&SCREEN).is_asking = true;
    set_footer("", 0);
    let answer = ask();
    lock(&SCREEN).is_asking = false;
    answer
}

/// Waits for a slow reader even when another program has made the shared stream non-blocking, as ssh and Node do.
pub(super) fn write_all(stream: impl AsFd, mut data: &[u8]) -> io::Result<()> {
    while !data.is_empty() {
        match rustix::io::write(&stream, data) {
            Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
            Ok(written) => data = &data[written..],
            Err(Errno::AGAIN) => _ = poll(&mut [PollFd::new(&stream, PollFlags::OUT)], None),
            Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_non_blocking_stream_loses_nothing() {
        let (reader, writer) = io::pipe().unwrap();
        rustix::io::ioctl_fionbio(&writer, true).unwrap();
        let reading = std::thread::spawn(|| io::read_to_string(reader).unwrap().len());
        write_all(writer, &vec![b'x'; 1 << 20]).unwrap();
        assert_eq!(reading.join().unwrap(), 1 << 20);
    }
}
