//! Python's and Ansible's small conventions, for both binaries.

pub mod boolean;
pub mod regex;
pub mod shell_words;
pub mod text;
