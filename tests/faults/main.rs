//! Whole runs on several real hosts, each with one fault at a point that a seed chooses.
//!
//! `RUNBOOK_FAULT_SEEDS=FIRST..END` chooses the seeds, and `--nocapture` shows what each did.

// The tally is this test's report.
#![allow(clippy::print_stdout)]

mod checks;
mod fleet;
mod line;
mod plan;
mod site;
#[path = "../support/mod.rs"]
mod support;
mod trial;

use std::ops::Range;
use std::sync::Mutex;
use std::{env, thread};

use fleet::Fleet;
use plan::{FAULTS, Plan};
use trial::Effect;

/// Much of a trial is waiting, so several fleets work side by side.
const FLEETS: usize = 3;

fn seeds() -> Range<u64> {
    let given = env::var("RUNBOOK_FAULT_SEEDS").unwrap_or_else(|_| "0..18".into());
    let range = given.split_once("..").and_then(|(first, end)| Some(first.parse().ok()?..end.parse().ok()?));
    range.expect("RUNBOOK_FAULT_SEEDS is FIRST..END")
}

#[test]
#[ignore = "needs root"]
fn nothing_is_lost_or_repeated() {
    let (waiting, results) = (Mutex::new(seeds()), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().next();
    thread::scope(|scope| {
        for _ in 0..FLEETS {
            scope.spawn(|| {
                let fleet = Fleet::start();
                while let Some(plan) = next().map(Plan::new) {
                    // A panic names its thread, and so the seed.
                    let named = thread::Builder::new().name(format!("{plan:?}"));
                    let effect =
                        thread::scope(|scope| named.spawn_scoped(scope, || trial::run(&fleet, &plan)).unwrap().join());
                    let effect = effect.expect("the trial passes");
                    println!("{plan:?}: {effect:?}");
                    results.lock().unwrap().push((plan.fault, effect));
                }
            });
        }
    });
    let results = results.into_inner().unwrap();
    for fault in FAULTS {
        let [stopped, absorbed, missed] = [Effect::Stopped, Effect::Absorbed, Effect::Missed]
            .map(|effect| results.iter().filter(|result| **result == (fault, effect)).count());
        println!("{fault:?}: {stopped} stopped a run, {absorbed} struck and were absorbed, {missed} came too late");
        let runs = stopped + absorbed + missed;
        assert!(runs < 3 || (stopped > 0 && missed * 2 < runs), "{fault:?} struck too seldom to show anything");
    }
}
