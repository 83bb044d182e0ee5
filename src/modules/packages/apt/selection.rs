//! From the names that a task gives to the packages that must be installed or removed.

use std::collections::BTreeSet;
use std::fmt;

use super::catalog::Offer;
use super::{Apt, State};
use crate::modules::framework::{Failure, Result};
use crate::modules::host::wildcard::Wildcard;
use crate::modules::packages::debian::{status::Status, version};
use crate::modules::packages::invoke::operand;

const WILDCARDS: [char; 3] = ['*', '?', '['];

pub struct Request {
    pub name: String,
    version: Version,
}

#[derive(Clone)]
enum Version {
    Any,
    Matching(String),
    AtLeast(String),
}

impl Version {
    fn admits(&self, version: &str) -> bool {
        match self {
            Version::Any => true,
            Version::Matching(pattern) => Wildcard::new(pattern).matches(version),
            Version::AtLeast(least) => version::compare(version, least).is_ge(),
        }
    }

    /// Asking for a version overrides apt's pins.
    fn best<'a>(&self, offer: &'a Offer) -> Option<&'a String> {
        match self {
            Version::Matching(_) => offer.versions.iter().find(|version| self.admits(version)),
            _ => offer.candidate.as_ref().filter(|version| self.admits(version)),
        }
    }
}

impl Request {
    fn parse(text: &str) -> Result<Request> {
        let (name, version) = match (text.split_once(">="), text.split_once('=')) {
            _ if text.matches('=').count() > 1 => return Err(Failure::new(format!("invalid package spec: {text}"))),
            (Some((name, least)), _) => (name, Version::AtLeast(least.into())),
            (_, Some((name, pattern))) => (name, Version::Matching(pattern.into())),
            _ => (text, Version::Any),
        };
        Ok(Request { name: operand("A package's name", name)?.into(), version })
    }

    fn is_met_by(&self, status: &Status, name: &str) -> bool {
        status.find(name).is_some_and(|package| package.is_installed() && self.version.admits(&package.version))
    }

    fn unknown(&self) -> Failure {
        Failure::new(format!("No package matching '{}' is available", self.name))
    }
}

impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.version {
            Version::Any => f.write_str(&self.name),
            Version::Matching(pattern) => write!(f, "{}={pattern}", self.name),
            Version::AtLeast(least) => write!(f, "{}>={least}", self.name),
        }
    }
}

impl Apt<'_> {
    /// A name with wildcards becomes one request for each package that it matches.
    pub(super) fn requests(&self, status: &Status, texts: &[&str]) -> Result<Vec<Request>> {
        let (mut requests, mut known) = (Vec::new(), BTreeSet::new());
        for text in texts {
            let request = Request::parse(text)?;
            if !request.name.contains(WILDCARDS) {
                requests.push(request);
                continue;
            }
            if known.is_empty() {
                known.extend(self.known_names()?.into_iter().chain(status.packages().map(|it| status.label(it))));
            }
            let (wildcard, count) = (Wildcard::new(&request.name), requests.len());
            let matches =
                known.iter().filter(|name| wildcard.matches(name) && name.contains(':') == request.name.contains(':'));
            requests.extend(matches.map(|name| Request { name: name.clone(), version: request.version.clone() }));
            if requests.len() == count {
                return Err(Failure::new(format!("No package(s) matching '{}' available", request.name)));
            }
        }
        Ok(requests)
    }

    pub(super) fn unwanted(&self, status: &Status, requests: &[Request]) -> Vec<String> {
        let has_to_go = |request: &&Request| {
            // apt knows whether a plain name can mean a foreign package, and otherwise removes nothing.
            let foreign = || status.packages().find(|package| package.name == request.name);
            let package =
                status.find(&request.name).or_else(foreign).filter(|package| request.version.admits(&package.version));
            package.is_some_and(|package| if self.args.purge { package.has_files() } else { package.is_unpacked() })
        };
        requests.iter().filter(has_to_go).map(|request| request.name.clone()).collect()
    }

    /// The operands for `apt-get install`.
    pub(super) fn lacking(&self, status: &Status, requests: &[Request]) -> Result<Vec<String>> {
        let is_open = |request: &&Request| self.wants_newest(request) || !request.is_met_by(status, &request.name);
        let open: Vec<_> = requests.iter().filter(is_open).collect();
        let offers = self.offers(&Vec::from_iter(open.iter().map(|request| &*request.name)))?;
        let choose = |request: &&Request| {
            let name = status.plain(&request.name);
            // A name that only a foreign architecture has is listed under that.
            let foreign = || offers.iter().find(|(listed, _)| listed.split(':').next() == Some(name));
            match offers.get_key_value(name).or_else(foreign).ok_or_else(|| request.unknown())? {
                (_, offer) if offer.versions.is_empty() => self.choose_provider(status, request),
                (name, offer) => self.choose_version(status, request, name, offer),
            }
        };
        open.iter().filter_map(|request| choose(request).transpose()).collect()
    }

    /// A version with wildcards stands for the newest that matches.
    fn wants_newest(&self, request: &Request) -> bool {
        self.args.state == State::Latest
            || matches!(&request.version, Version::Matching(pattern) if pattern.contains(WILDCARDS))
    }

    fn choose_version(&self, status: &Status, request: &Request, name: &str, offer: &Offer) -> Result<Option<String>> {
        let installed = status.find(name).filter(|package| package.is_installed()).map(|package| &package.version);
        let is_met = request.is_met_by(status, name);
        match request.version.best(offer) {
            _ if self.args.only_upgrade && installed.is_none() => Ok(None),
            best if is_met && (best.is_none() || best == installed || !self.wants_newest(request)) => Ok(None),
            Some(best) => Ok(Some(format!("{name}={best}"))),
            None => Err(Failure::new(format!("no available installation candidate for {request}"))),
        }
    }

    fn choose_provider(&self, status: &Status, request: &Request) -> Result<Option<String>> {
        let providers = self.providers(&request.name)?;
        match providers.iter().find(|name| request.is_met_by(status, name)) {
            _ if providers.is_empty() => Err(request.unknown()),
            Some(provider) => Ok(self.wants_newest(request).then(|| provider.clone())),
            None => Ok((!self.args.only_upgrade).then(|| request.to_string())),
        }
    }
}
