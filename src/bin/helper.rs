//! The program that runs on hosts.

fn main() -> std::io::Result<()> {
    runbook::helper::main()
}
