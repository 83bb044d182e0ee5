//! How much memory each side of a run has needed.

use crate::support::Run;

/// Tasks that print the peaks so far.
pub const PEAKS: &str = r#"- shell: awk '/VmHWM/ {print $2}' /proc/$PPID/status
      register: helper
    - debug: {msg: "peaks {{ lookup('pipe', 'grep VmHWM /proc/$PPID/status').split()[1] }} {{ helper.stdout }} kB"}"#;

/// Resident memory, in MB.
#[derive(Clone, Copy, Debug)]
pub struct Peaks {
    pub controller: u64,
    pub helper: u64,
}

pub fn peaks(run: &Run) -> Vec<Peaks> {
    let read = |text: &str| {
        let mut figures = text.split(' ').map(|kib| kib.parse::<u64>().unwrap() * 1024 / 1_000_000);
        Peaks { controller: figures.next().unwrap(), helper: figures.next().unwrap() }
    };
    run.printed.split("\"msg\": \"peaks ").skip(1).map(read).collect()
}
