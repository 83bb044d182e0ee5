//! A 48-bit hardware address.

use itertools::Itertools;

#[derive(Clone, Copy)]
pub struct Mac(pub u64);

impl Mac {
    /// Twelve hexadecimal digits in one, two, three or six groups. Only the short groups may drop leading zeros.
    pub fn parse(text: &str) -> Option<Mac> {
        let groups: Vec<_> = text.split([':', '-', '.']).collect();
        let width = 12 / Some(groups.len()).filter(|count| matches!(count, 1 | 2 | 3 | 6))?;
        let lengths = if width > 4 { width - 1 } else { 1 }..=width;
        let digits = |group: &str| {
            let is_valid = lengths.contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_hexdigit());
            u64::from_str_radix(group, 16).ok().filter(|_| is_valid)
        };
        groups.iter().try_fold(0, |number, group| Some(number << (4 * width) | digits(group)?)).map(Mac)
    }

    /// Groups of `width` digits, each filled with zeros to `least`.
    pub fn spelled(self, width: usize, least: usize, separator: &str) -> String {
        let group = |place| format!("{:0least$x}", self.0 >> (4 * width * place) & ((1 << (4 * width)) - 1));
        (0..12 / width).rev().map(group).join(separator)
    }

    /// The modified EUI-64 that ends an IPv6 address.
    pub fn interface_identifier(self) -> u64 {
        (self.0 >> 24 << 40 | 0xfffe << 24 | self.0 & 0xff_ffff) ^ 1 << 57
    }
}
