//! `random.Random`. With a seed it must give Python's numbers, since playbooks derive stable values from them.

use num_bigint::{BigInt, BigUint};
use rand::Rng;
use sha2::{Digest, Sha512};

use crate::template::runtime::{Outcome, Val};

pub enum Random {
    Seeded(Box<rand_mt::Mt>),
    System(rand::rngs::ThreadRng),
}

impl Random {
    pub fn new(seed: Option<&Val>) -> Outcome<Random> {
        let number = match seed {
            None => return Ok(Random::System(rand::rng())),
            Some(seed @ (Val::Str(_) | Val::Bytes(_))) => {
                let bytes = seed.to_bytes()?;
                BigUint::from_bytes_be(&[&bytes[..], &Sha512::digest(&bytes)[..]].concat())
            }
            Some(Val::Float(number)) if number.fract() == 0.0 => super::number::truncate(*number)?.into_parts().1,
            Some(seed) => {
                seed.as_big().ok_or_else(|| seed.mismatch("a string or an integer as the seed"))?.into_parts().1
            }
        };
        let key = Some(number.to_u32_digits()).filter(|key| !key.is_empty()).unwrap_or(vec![0]);
        Ok(Random::Seeded(rand_mt::Mt::new_with_key(key).into()))
    }

    fn word(&mut self) -> u32 {
        match self {
            Random::Seeded(twister) => twister.next_u32(),
            Random::System(generator) => generator.next_u32(),
        }
    }

    /// The limit must be positive.
    pub fn below(&mut self, limit: &BigInt) -> BigInt {
        let bits = limit.bits();
        loop {
            let words = (0..bits).step_by(32).map(|done| self.word() >> 32u64.saturating_sub(bits - done));
            let drawn = BigInt::from(BigUint::new(words.collect()));
            if drawn < *limit {
                return drawn;
            }
        }
    }

    pub fn index(&mut self, length: usize) -> usize {
        self.below(&length.into()).try_into().unwrap_or(0)
    }

    pub fn choose<'a, T>(&mut self, items: &'a [T]) -> Option<&'a T> {
        (!items.is_empty()).then(|| &items[self.index(items.len())])
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.index(last + 1));
        }
    }

    pub fn text(&mut self, alphabet: &str, length: usize) -> String {
        let alphabet: Vec<char> = alphabet.chars().collect();
        (0..length).filter_map(|_| self.choose(&alphabet)).collect()
    }
}
