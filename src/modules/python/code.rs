//! Modules' code, which the helper keeps in memory by its hash, so that it crosses the network once.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::modules::framework::{Context, Explain, Failure, Result, parameters};
use crate::wire::lock;

static KEPT: Mutex<BTreeMap<String, Arc<[u8]>>> = Mutex::new(BTreeMap::new());

parameters! {
    pub struct CodeArgs {
        /// One for each of the call's payloads.
        hashes: Vec<String>,
        /// The payloads in Base64, for a background job, which has no controller to ask.
        enclosed: Vec<String>,
    }
}

pub struct Code {
    pub hash: String,
    pub bytes: Arc<[u8]>,
}

impl CodeArgs {
    pub fn is_enclosed(&self) -> bool {
        !self.enclosed.is_empty()
    }

    pub fn obtain(&self, context: &Context) -> Result<Vec<Code>> {
        for (hash, text) in self.hashes.iter().zip(&self.enclosed) {
            let bytes = STANDARD.decode(text).map_err(|error| Failure::new(error.to_string()))?;
            lock(&KEPT).insert(hash.clone(), bytes.into());
        }
        let is_missing = |number: &usize| !lock(&KEPT).contains_key(&self.hashes[*number]);
        context.receive(&(0..self.hashes.len()).filter(is_missing).collect::<Vec<_>>(), |number, content| {
            let mut bytes = Vec::new();
            content.read_to_end(&mut bytes).could_not("receive", "the module")?;
            lock(&KEPT).insert(self.hashes[number].clone(), bytes.into());
            Ok(())
        })?;
        let kept = lock(&KEPT);
        Ok(self.hashes.iter().map(|hash| Code { hash: hash.clone(), bytes: kept[hash].clone() }).collect())
    }
}
