//! Modules that talk to web servers from the host.

mod checksum;
mod download;
mod get_url;
pub mod http;
pub mod stream;
#[cfg(test)]
pub mod test_server;
pub mod uri;

use super::framework::Module;

pub static MODULES: &[&Module] = &[&get_url::MODULE, &uri::MODULE];
