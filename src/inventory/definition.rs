//! What a source says, as a list of steps. A source is read to its end before any of them is taken.

use std::sync::Arc;

use super::address;
use crate::data::{Diagnostic, Map, Origin, Result};

#[derive(Clone, Debug)]
pub enum Definition {
    /// The hosts that follow come from this file or list, or from a task.
    Source(Option<Arc<str>>),
    /// Each of these creates what it names, unless that exists.
    Group {
        name: Arc<str>,
        variables: Option<Arc<Map>>,
    },
    Child {
        parent: Arc<str>,
        child: Arc<str>,
        origin: Option<Origin>,
    },
    /// The port counts only when the host is new.
    Host {
        name: Arc<str>,
        group: Option<Arc<str>>,
        port: Option<u16>,
        variables: Option<Arc<Map>>,
    },
}

impl Definition {
    pub fn group(name: &Arc<str>) -> Definition {
        Definition::Group { name: name.clone(), variables: None }
    }

    pub fn child(parent: &Arc<str>, child: &Arc<str>, origin: Option<Origin>) -> Definition {
        Definition::Child { parent: parent.clone(), child: child.clone(), origin }
    }

    pub fn member(group: &Arc<str>, host: &Arc<str>) -> Definition {
        Definition::Host { name: host.clone(), group: Some(group.clone()), port: None, variables: None }
    }

    pub fn host_variables(host: &Arc<str>, variables: Arc<Map>) -> Definition {
        Definition::Host { name: host.clone(), group: None, port: None, variables: Some(variables) }
    }

    /// Adds the hosts of an entry such as `web[01:20]:2222` to a source's definitions.
    pub fn add_hosts(all: &mut Vec<Self>, entry: &str, group: &Arc<str>, variables: Option<Arc<Map>>) -> Result<()> {
        if entry.is_empty() {
            return Err(Diagnostic::new("a host's name cannot be empty"));
        }
        let (names, port) = address::split_port(entry)?;
        let host = move |name: String| Definition::Host {
            name: name.into(),
            group: Some(group.clone()),
            port,
            variables: variables.clone(),
        };
        address::expand_ranges(names, all.len()).map(|names| all.extend(names.into_iter().map(host)))
    }
}
