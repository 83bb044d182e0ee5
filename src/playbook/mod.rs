//! Playbook files to typed plays, roles and tasks, checked against the modules' declarations.

mod call;
mod catalog;
mod collections;
mod exports;
mod file;
mod foreign;
mod include;
mod key_value;
mod keyword;
mod level;
mod play;
mod plugins;
mod reader;
mod role;
mod role_files;
mod steps;
mod tags;
mod task;

pub use call::{Arguments, FREE_FORM};
pub use catalog::{Catalog, Module, NativeModule, is_command};
pub use collections::Collections;
pub use exports::{Exports, distinct_layers};
pub use file::Playbook;
pub use foreign::{ForeignModule, Home, Style};
pub use include::{Inclusion, RoleRequest};
pub use key_value::parse_key_values;
pub use keyword::{Keyword, Keywords};
pub use level::{Level, PlayShared};
pub use play::{Play, Prompt};
pub use plugins::PythonPlugins;
pub use reader::{LoadError, Reader};
pub use role::Role;
pub use steps::{Block, Step, visit_tasks};
pub use tags::{TagFilter, tags_of};
pub use task::{Loop, Meta, Operation, Registration, Task, check_variable_name};
