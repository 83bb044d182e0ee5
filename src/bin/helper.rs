//! The program that runs on hosts.

fn main() -> std::io::Result<()> {
    // Stays in the file, where build.rs looks for it in a prebuilt helper.
    std::hint::black_box(env!("RUNBOOK_PROTOCOL"));
    runbook::helper::main(std::env::args_os().nth(1))
}
