//! Reading and changing the host, in the ways that several modules share.

pub mod accounts;
pub mod attributes;
pub mod clock;
pub mod diff;
pub mod digest;
pub mod draft;
pub mod inode_flags;
pub mod leftovers;
mod likeness;
pub mod links;
pub mod paths;
pub mod root;
pub mod selinux;
pub mod text_file;
pub mod tree;
pub mod upload;
pub mod wildcard;
