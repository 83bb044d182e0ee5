//! One seed: a run with its fault, a resumed run, and a fresh one.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::Child;
use std::thread::sleep;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group};

use crate::checks::Checks;
use crate::fleet::{self, Fleet};
use crate::line::{Direction, Line};
use crate::plan::{Fault, Helpers, Plan, Point};
use crate::support::{Project, Run, Sshd, wait_until};

const FILLER: &str = "/home/filler";
/// The keepalives are set to give up in 3 s. This leaves room for a busy machine, and is half of the default.
const SILENCE_REPORTED: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    /// The run ended with the status that the fault calls for.
    Stopped,
    /// The victim had work left and finished it, as after a cut between two tasks.
    Absorbed,
    Missed,
}

struct Trial<'a> {
    plan: &'a Plan,
    victim: &'a Sshd,
    project: &'a Project,
    line: Line,
    controller: Child,
}

pub fn run(fleet: &Fleet, plan: &Plan) -> Effect {
    fleet.reset(plan);
    let project = fleet.project();
    let checks = Checks { fleet, plan, project: &project };
    let (struck, run) = Trial::start(fleet, plan, &project).carry_out(&checks);
    checks.after_the_fault(&run);

    project.write("ssh_config", fleet.direct_config());
    if run.code != Some(0) {
        checks.after_resuming(&project.run("--resume"));
    }
    let lives = !matches!(plan.fault, Fault::KillController | Fault::CtrlC);
    let unfinished = if lives { fleet::name(plan.victim) } else { "all".into() };
    checks.after_the_next_run(&project.run(&format!("--limit {unfinished}")).exits(0));

    let expected = match plan.fault {
        Fault::CutConnection | Fault::FreezeHost | Fault::KillHelper => Some(4),
        Fault::FillDisk => Some(2),
        Fault::CtrlC => Some(99),
        Fault::KillController => None,
    };
    match run.code {
        Some(0) if struck => Effect::Absorbed,
        Some(0) => Effect::Missed,
        code if code == expected => Effect::Stopped,
        code => panic!("the run ended with {code:?}:\n{}", run.tail()),
    }
}

impl<'a> Trial<'a> {
    fn start(fleet: &'a Fleet, plan: &'a Plan, project: &'a Project) -> Trial<'a> {
        let victim = &fleet.hosts[plan.victim];
        let pause = match plan.point {
            Point::HelperUpload(bytes) | Point::FileUpload(bytes) => Some((Direction::ToHost, bytes)),
            Point::Download(bytes) => Some((Direction::FromHost, bytes)),
            Point::Command(_) | Point::Task(..) => None,
        };
        if let Point::Command(name) = plan.point {
            victim.write(&format!("hold-{name}"), "");
        }
        let line = Line::to(victim.port, pause);
        project.write("ssh_config", fleet.config_for(plan, line.port));
        project.write("printed", "");
        let flags = ["", "-vvv --diff --live"][(plan.seed / 6 % 2) as usize];
        let controller = project.command("exec >printed 2>&1", flags).process_group(0).spawn().unwrap();
        Trial { plan, victim, project, line, controller }
    }

    /// Also tells whether the victim had work left when the fault struck. Every host is idle and sound afterwards.
    fn carry_out(mut self, checks: &Checks) -> (bool, Run) {
        self.await_point();
        let struck = !self.victim.read("ran").contains("ended handler");
        let moment = Instant::now();
        self.strike();
        self.line.resume();
        // Ctrl-C has to end the command itself, and a run that has lost its host must not wait for it.
        if matches!(self.plan.fault, Fault::KillHelper | Fault::FillDisk) {
            self.release_command();
        }
        wait_until("the run ends", || self.has_ended());
        assert!(self.plan.fault != Fault::FreezeHost || moment.elapsed() < SILENCE_REPORTED);
        if self.plan.fault != Fault::CtrlC {
            self.release_command();
        }
        checks.hosts_fall_idle();
        self.release_command();
        let _ = fs::remove_file(self.victim.inside(FILLER));
        (struck, Run { code: self.controller.wait().unwrap().code(), printed: self.project.read("printed") })
    }

    fn await_point(&mut self) {
        let deadline = Instant::now() + Duration::from_secs(60);
        while !self.is_at_point() {
            let is_hopeless = self.has_ended() || Instant::now() > deadline;
            assert!(!is_hopeless || self.is_at_point(), "the point was not reached:\n{}", self.project.read("printed"));
            sleep(Duration::from_millis(2));
        }
        sleep(match self.plan.point {
            Point::Task(_, delay) => delay,
            // What has passed the relay has yet to be written.
            _ => Duration::from_millis(50),
        });
    }

    fn is_at_point(&self) -> bool {
        match self.plan.point {
            Point::Command(name) => self.victim.read("ran").contains(&format!("began {name}")),
            Point::Task(count, _) => self.project.read("printed").matches("\nTASK [").count() >= count,
            _ => self.line.is_paused(),
        }
    }

    fn has_ended(&mut self) -> bool {
        self.controller.try_wait().unwrap().is_some()
    }

    fn strike(&mut self) {
        let has_ended = self.has_ended();
        match self.plan.fault {
            Fault::CutConnection => self.line.cut(),
            Fault::FreezeHost => self.victim.residents().iter().for_each(|process| process.signal(Signal::STOP)),
            Fault::KillHelper => self.kill_helpers(),
            Fault::KillController => self.controller.kill().unwrap(),
            Fault::FillDisk => {
                let mut filler = File::create(self.victim.inside(FILLER)).unwrap();
                let full = io::copy(&mut io::repeat(0).take(1 << 30), &mut filler).unwrap_err();
                assert_eq!(full.kind(), io::ErrorKind::StorageFull);
            }
            // A terminal signals the whole group.
            Fault::CtrlC if !has_ended => kill_process_group(Pid::from_child(&self.controller), Signal::INT).unwrap(),
            Fault::CtrlC => {}
        }
    }

    fn kill_helpers(&self) {
        let name = if self.plan.kills_the_upload() { "sh" } else { "runbook-helper" };
        let mut helpers = self.victim.residents();
        helpers.retain(|process| process.name == name);
        let doomed = match self.plan.helpers {
            Helpers::Login => helpers.first().into_iter().collect(),
            Helpers::Become => helpers.last().into_iter().collect(),
            Helpers::Both => Vec::from_iter(&helpers),
        };
        doomed.into_iter().for_each(|helper| helper.signal(Signal::KILL));
    }

    fn release_command(&self) {
        if let Point::Command(name) = self.plan.point {
            let _ = fs::remove_file(self.victim.path(&format!("hold-{name}")));
        }
    }
}

impl Drop for Trial<'_> {
    fn drop(&mut self) {
        let _ = self.controller.kill();
        let _ = self.controller.wait();
    }
}
