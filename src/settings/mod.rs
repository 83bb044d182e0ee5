//! Typed settings from `ansible.cfg` and the environment.

#[derive(Clone, Debug, Default)]
pub struct Settings {}
