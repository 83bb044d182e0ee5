//! What a seed stands for.

use std::time::Duration;

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::fleet::HOSTS;
use crate::site::{COMMANDS, LARGE, PLAYBOOK};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    CutConnection,
    FreezeHost,
    KillHelper,
    KillController,
    FillDisk,
    CtrlC,
}

pub const FAULTS: [Fault; 6] =
    [Fault::CutConnection, Fault::FreezeHost, Fault::KillHelper, Fault::KillController, Fault::FillDisk, Fault::CtrlC];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Point {
    /// These three count the bytes of the victim's connection, in the transfer's direction.
    HelperUpload(usize),
    FileUpload(usize),
    Download(usize),
    /// While this command runs on the victim.
    Command(&'static str),
    /// This long after so many tasks have been announced.
    Task(usize, Duration),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Route {
    Direct,
    JumpHost,
    ProxyCommand,
    SystemSsh,
}

/// Which of the victim's helpers `KillHelper` kills.
#[derive(Clone, Copy, Debug)]
pub enum Helpers {
    Login,
    Become,
    Both,
}

#[derive(Debug)]
pub struct Plan {
    pub seed: u64,
    pub fault: Fault,
    pub point: Point,
    pub victim: usize,
    pub route: Route,
    pub helpers: Helpers,
}

impl Plan {
    /// The faults take turns, so that a short range has them all.
    pub fn new(seed: u64) -> Plan {
        let random = &mut Xoshiro256PlusPlus::seed_from_u64(seed);
        let within_file = random.random_range(LARGE / 6..LARGE);
        let tasks = PLAYBOOK.matches("\n    - ").count();
        let point = match random.random_range(0..10) {
            0 => Point::HelperUpload(within_file),
            1 | 2 => Point::FileUpload(within_file),
            3 => Point::Download(within_file),
            4..=6 => Point::Command(COMMANDS.choose(random).unwrap()),
            // By the second task the login is over, during which a silent host is given two minutes.
            _ => Point::Task(random.random_range(2..tasks), Duration::from_micros(random.random_range(0..8000))),
        };
        let routes = [Route::Direct, Route::Direct, Route::JumpHost, Route::ProxyCommand, Route::SystemSsh];
        Plan {
            seed,
            fault: FAULTS[seed as usize % FAULTS.len()],
            point,
            victim: random.random_range(0..HOSTS),
            route: *routes.choose(random).unwrap(),
            helpers: *[Helpers::Login, Helpers::Become, Helpers::Both].choose(random).unwrap(),
        }
    }

    pub fn kills_the_upload(&self) -> bool {
        self.fault == Fault::KillHelper && matches!(self.point, Point::HelperUpload(_))
    }
}
