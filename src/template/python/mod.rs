//! The Python underneath Jinja: its operators, methods, formatting and corners of its library.

pub mod arithmetic;
pub mod compare;
pub mod format;
pub mod methods;
pub mod number;
pub mod path;
pub mod printf;
pub mod random;
mod repr;
pub mod subscript;
pub mod time;
pub mod url;
pub mod wrap;
