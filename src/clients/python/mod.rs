//! The side process that runs the user's ansible-core as a library. It starts when it is first needed.

mod codec;
mod conversation;
mod fork;
mod location;

use std::cell::{Cell, OnceCell, RefCell};
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::Command;

use serde_json::json;

pub use conversation::{Conversation, Heard, Raised, Reach};
pub use fork::Fork;
pub use location::{is_chosen, locate, private_environment};

use crate::data::vault::Password;
use crate::data::{Diagnostic, Kind, Loader, Map, Result, Value};
use crate::modules::python::PREAMBLE;
use codec::Codec;

macro_rules! sources {
    ($($name:literal)*) => {
        [$(($name, include_str!(concat!("../../../python/controller/", $name, ".py")))),*]
    };
}

const BOOT: &str = include_str!("../../../python/boot.py");
const SOURCES: [(&str, &str); 9] =
    sources!("values" "channel" "files" "variables" "modules" "templating" "actions" "inventory" "server");

#[derive(Default)]
struct Side {
    stream: OnceCell<Result<RefCell<BufReader<UnixStream>>>>,
    /// The folders that the process has not been told of yet, each with its kind.
    untold: RefCell<Vec<Value>>,
    has_passwords: Cell<bool>,
    expects_modules: Cell<bool>,
    has_vars_plugins: Cell<bool>,
}

thread_local! {
    /// Templating is synchronous and on one thread, and so is this.
    static SIDE: Side = Side::default();
}

/// Notes the folder of a playbook or a role, which may hold plugins and collections.
pub fn add_project(folder: &Path) {
    add_folder("project", folder);
    if holds_vars_plugins(&folder.join("vars_plugins")) {
        SIDE.with(|side| side.has_vars_plugins.set(true));
    }
}

/// Whether some project has brought one.
pub fn has_vars_plugins() -> bool {
    SIDE.with(|side| side.has_vars_plugins.get())
}

/// Ansible runs the plugins in such a folder without being asked, unless they opt out.
pub fn holds_vars_plugins(folder: &Path) -> bool {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).any(|path| {
        path.extension().is_some_and(|extension| extension == "py")
            && std::fs::read_to_string(path)
                .is_ok_and(|code| code.contains("VarsModule") && !code.contains("REQUIRES_ENABLED = True"))
    })
}

/// Notes a folder of modules.
pub fn add_library(folder: &Path) {
    add_folder("library", folder);
}

fn add_folder(kind: &str, folder: &Path) {
    SIDE.with(|side| side.untold.borrow_mut().push([kind, &folder.to_string_lossy()].into_iter().collect()));
}

/// Makes sure that a supported ansible-core is there, and leaves it loading.
pub fn start() -> Result<()> {
    SIDE.with(|side| side.stream().map(drop))
}

/// The same, and has it go on to scan the library that all modules share, while earlier tasks run.
pub fn start_for_modules() -> Result<()> {
    SIDE.with(|side| {
        side.tell_folders()?;
        if side.expects_modules.replace(true) { Ok(()) } else { side.order("modules.common_files", Map::new()) }
    })
}

/// Lets plugins read vaulted files.
pub fn share_passwords(loader: &Loader) -> Result<()> {
    let passwords = loader.keyring().passwords();
    if passwords.is_empty() || SIDE.with(|side| side.has_passwords.replace(true)) {
        return Ok(());
    }
    let pair =
        |password: &Password| Value::from(vec![password.id().into(), Kind::Bytes(password.secret().into()).into()]);
    call("files.use_passwords", Map::new().with("passwords", passwords.iter().map(pair).collect::<Value>())).map(drop)
}

/// Calls a function of `python/controller`, named as in `modules.pack`.
pub fn call(operation: &str, arguments: Map) -> Result<Value> {
    converse(&mut Conversation::new(None), operation, arguments)
}

/// The same for one that may read variables. Rendering those may call Python in turn.
pub fn converse(conversation: &mut Conversation, operation: &str, arguments: Map) -> Result<Value> {
    SIDE.with(|side| {
        let stream = side.stream()?;
        side.tell_folders()?;
        let mut saying = Some(conversation.call(operation, arguments));
        loop {
            let line = exchange(&mut stream.borrow_mut(), &saying.take().unwrap_or_default()).map_err(lost)?;
            match conversation.hear(&line)? {
                Heard::End(result) => return result.map_err(|raised| raised.diagnostic),
                Heard::Reply(line) => saying = Some(line),
                Heard::Question(name, _) => return Err(Diagnostic::new(format!("a plugin cannot {name} here"))),
                Heard::Notice(text) => tracing::debug!("python: {text}"),
                Heard::Nothing => {}
            }
        }
    })
}

impl Side {
    fn stream(&self) -> Result<&RefCell<BufReader<UnixStream>>> {
        self.stream.get_or_init(|| launch(locate()?).map(RefCell::new)).as_ref().map_err(Clone::clone)
    }

    fn tell_folders(&self) -> Result<()> {
        self.stream()?;
        let untold = self.untold.take();
        if untold.is_empty() { Ok(()) } else { self.order("server.add_folders", Map::new().with("folders", untold)) }
    }

    /// A call that gets no answer, and is carried out before any later one.
    fn order(&self, operation: &str, arguments: Map) -> Result<()> {
        let line = format!("{}\n", json!({"order": [operation, Codec::default().encode(&arguments.into())]}));
        self.stream()?.borrow().get_ref().write_all(line.as_bytes()).map_err(lost)
    }
}

/// The process ends when its input does.
fn launch(python: &Path) -> Result<BufReader<UnixStream>> {
    tracing::debug!("starting {}", python.display());
    let greet = || -> io::Result<_> {
        let (ours, theirs) = UnixStream::pair()?;
        let mut child = Command::new(python).args(["-c", PREAMBLE, BOOT]).stdin(OwnedFd::from(theirs)).spawn()?;
        std::thread::Builder::new().spawn(move || child.wait())?;
        let mut stream = BufReader::new(ours);
        let greeting = exchange(&mut stream, &format!("{}\n", json!(SOURCES)))?;
        Ok((stream, serde_json::from_str::<Option<String>>(&greeting)?))
    };
    match greet() {
        Ok((stream, None)) => Ok(stream),
        Ok((_, Some(problem))) => Err(location::unfit(python, &problem)),
        Err(error) => Err(location::unfit(python, &format!("did not start: {error}"))),
    }
}

fn exchange(stream: &mut BufReader<UnixStream>, saying: &str) -> io::Result<String> {
    stream.get_ref().write_all(saying.as_bytes())?;
    let mut line = String::new();
    if stream.read_line(&mut line)? == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(line) }
}

fn lost(error: io::Error) -> Diagnostic {
    Diagnostic::new(format!("the Python process that runs plugins has ended: {error}"))
}
