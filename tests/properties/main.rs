//! The checks of the fuzz targets, on generated input. The seed is fixed, so every run tries the same cases.

mod checks;
mod generators;
mod templates;

use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};
use runbook::data::limits::STACK_BYTES;

const CASES: u32 = 500;

fn on_runbooks_stack(work: impl FnOnce() + Send + 'static) {
    std::thread::Builder::new().stack_size(STACK_BYTES).spawn(work).unwrap().join().unwrap();
}

/// Tries each input whole, and with one byte missing.
fn holds<Input: Into<Vec<u8>> + std::fmt::Debug>(check: fn(&[u8]), inputs: impl Strategy<Value = Input>) {
    let config = Config { cases: CASES, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let outcome = runner.run(&(inputs, any::<Index>()), |(input, gap)| {
        let mut input: Vec<u8> = input.into();
        check(&input);
        if !input.is_empty() {
            input.remove(gap.index(input.len()));
            check(&input);
        }
        Ok(())
    });
    outcome.unwrap();
}

macro_rules! properties {
    ($($name:ident)*) => {
        $(#[test]
        fn $name() {
            on_runbooks_stack(|| holds(checks::$name::check, generators::$name()));
        })*
    };
}

properties!(frames host_patterns ini_inventory key_values known_hosts modes templates yaml);
