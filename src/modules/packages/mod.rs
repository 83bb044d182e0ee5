//! Modules that install software, and say where it comes from. The distribution's own tools make the changes.

mod apt;
mod configuration;
mod debian;
mod dnf;
mod facts;
mod git;
mod invoke;
mod openpgp;
pub mod package;
mod pip;
mod redhat;

use super::framework::{Context, Module, choices};
use super::host::root::Root;

pub static MODULES: &[&Module] = &[
    &apt::MODULE,
    &debian::deb822::MODULE,
    &debian::debconf::MODULE,
    &debian::key::MODULE,
    &debian::repository::MODULE,
    &debian::selections::MODULE,
    &dnf::MODULE,
    &facts::MODULE,
    &git::MODULE,
    &package::MODULE,
    &pip::MODULE,
    &redhat::key::MODULE,
    &redhat::repository::MODULE,
];

choices! {
    enum Presence { Absent = "absent", Present = "present" }
}

/// The system that the packages belong to. dpkg works in the folder that `DPKG_ROOT` names, so we look there too.
fn root(context: &Context) -> Root {
    context.environment.get("DPKG_ROOT").filter(|it| !it.is_empty()).map_or_else(Root::system, |it| Root(it.into()))
}
