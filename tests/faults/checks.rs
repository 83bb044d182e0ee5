//! What must hold after each run of a trial.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use rustix::process::Signal;
use walkdir::WalkDir;

use crate::fleet::{self, Fleet};
use crate::plan::{Fault, Plan, Point};
use crate::site::{COMMANDS, DOWNLOAD, FILES, FOLDER, Managed};
use crate::support::{PASSWORD, Project, Run, Sshd, wait_until};

pub struct Checks<'a> {
    pub fleet: &'a Fleet,
    pub plan: &'a Plan,
    pub project: &'a Project,
}

impl Checks<'_> {
    /// No helper, command or session is left. This also thaws a frozen host.
    pub fn hosts_fall_idle(&self) {
        for host in &self.fleet.hosts {
            wait_until("every process on the host has exited", || {
                let residents = host.residents();
                // More than once, since sudo stops itself when it sees that its command has stopped.
                residents.iter().for_each(|process| process.signal(Signal::CONT));
                residents.is_empty()
            });
        }
    }

    pub fn after_the_fault(&self, run: &Run) {
        let Plan { fault, victim, point, .. } = *self.plan;
        let controller_lives = !matches!(fault, Fault::KillController | Fault::CtrlC);
        for (number, host) in self.fleet.hosts.iter().enumerate() {
            let must_finish = run.code == Some(0) || (controller_lives && number != victim);
            self.files_are_whole(number, must_finish, run);
            let ran = commands_ran_at_most_once(host);
            assert!(!must_finish || COMMANDS.iter().all(|name| ran.contains(&format!("ended {name}"))), "{ran}");
            // Nothing can tidy up after SIGKILL, until the next run.
            if fault != Fault::KillHelper || number != victim {
                are_none(temporary_files(host));
            }
        }
        if fault != Fault::KillController {
            are_none(self.temporary_downloads());
        }
        // `raw` runs on a terminal, which hangs up, and a command whose helper is dead has nowhere to print.
        if let Point::Command(name) = point
            && (name != "raw" || fault == Fault::CtrlC)
            && fault != Fault::KillHelper
        {
            let has_ended = self.fleet.hosts[victim].read("ran").contains(&format!("ended {name}"));
            assert_eq!(has_ended, fault != Fault::CtrlC, "only Ctrl-C ends a command");
        }
        self.no_secret_shows(run);
        if self.plan.kills_the_upload() {
            temporary_files(&self.fleet.hosts[victim]).iter().for_each(|upload| let_hours_pass(upload));
        }
    }

    /// It may refuse, for a command whose outcome is unknown, but it repeats none.
    pub fn after_resuming(&self, run: &Run) {
        self.hosts_fall_idle();
        for (number, host) in self.fleet.hosts.iter().enumerate() {
            self.files_are_whole(number, run.code == Some(0), run);
            commands_ran_at_most_once(host);
        }
        self.no_secret_shows(run);
    }

    pub fn after_the_next_run(&self, run: &Run) {
        self.hosts_fall_idle();
        for (number, host) in self.fleet.hosts.iter().enumerate() {
            self.files_are_whole(number, true, run);
            are_none(temporary_files(host));
            let is_helper = |path: &PathBuf| file_name(path).starts_with("helper-");
            let others = files_on(host).filter(|path| !is_helper(path) && *path != host.inside(FOLDER).join("secret"));
            others.for_each(|path| holds_no_secret(&path));
        }
        are_none(self.temporary_downloads());
        self.no_secret_shows(run);
    }

    fn files_are_whole(&self, host: usize, must_be_new: bool, run: &Run) {
        let check = |folder: &Path, file: &Managed| {
            let found = fs::read(folder.join(file.name)).ok();
            let is_sound = found.as_ref() == Some(&file.new) || (!must_be_new && found == file.old);
            assert!(is_sound, "{} of host {host} has {:?} bytes:\n{}", file.name, found.map(|it| it.len()), run.tail());
        };
        FILES.iter().for_each(|file| check(&self.fleet.hosts[host].inside(FOLDER), file));
        check(&self.project.path("fetched").join(fleet::name(host)), &DOWNLOAD);
    }

    fn temporary_downloads(&self) -> Vec<PathBuf> {
        files_in(self.project.path("fetched")).filter(|path| file_name(path) != DOWNLOAD.name).collect()
    }

    /// The controller's home has the journal and the log.
    fn no_secret_shows(&self, run: &Run) {
        assert!(!run.printed.contains(PASSWORD), "{}", run.printed);
        files_in(self.project.path("home")).for_each(|path| holds_no_secret(&path));
    }
}

#[track_caller]
fn are_none(files: Vec<PathBuf>) {
    assert!(files.is_empty(), "left behind: {files:?}");
}

fn commands_ran_at_most_once(host: &Sshd) -> String {
    let ran = host.read("ran");
    assert!(COMMANDS.iter().all(|name| ran.matches(&format!("began {name}")).count() <= 1), "{ran}");
    ran
}

/// Whatever is neither managed, nor a whole helper, nor a file that a new account is given.
fn temporary_files(host: &Sshd) -> Vec<PathBuf> {
    let is_expected = |path: &PathBuf| match file_name(path) {
        name if name.starts_with("helper-") => !name.starts_with("helper-new"),
        name if Path::new("/etc/skel").join(name).exists() => true,
        _ => FILES.iter().chain([&*DOWNLOAD]).any(|file| *path == host.inside(FOLDER).join(file.name)),
    };
    files_on(host).filter(|path| !is_expected(path)).collect()
}

fn files_on(host: &Sshd) -> impl Iterator<Item = PathBuf> {
    ["/home", "/root", "/tmp", "/var/tmp", "/dev/shm"].into_iter().flat_map(|folder| files_in(host.inside(folder)))
}

fn files_in(folder: PathBuf) -> impl Iterator<Item = PathBuf> {
    let entries = WalkDir::new(folder).into_iter().map(Result::unwrap);
    entries.filter(|entry| !entry.file_type().is_dir()).map(|entry| entry.into_path())
}

fn file_name(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

fn holds_no_secret(path: &Path) {
    let content = fs::read(path).unwrap();
    assert!(memchr::memmem::find(&content, PASSWORD.as_bytes()).is_none(), "{} holds the secret", path.display());
}

/// A recent part of a helper may be another run's upload, so only an old one is removed.
fn let_hours_pass(upload: &Path) {
    fs::File::open(upload).unwrap().set_modified(SystemTime::now() - Duration::from_secs(7200)).unwrap();
}
