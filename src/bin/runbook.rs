//! The controller.

fn main() {
    runbook::cli::main()
}
