//! Python's and Ansible's small conventions, for both binaries.

pub mod boolean;
pub mod encoding;
pub mod ini;
pub mod mode;
pub mod regex;
pub mod shell_words;
pub mod text;
