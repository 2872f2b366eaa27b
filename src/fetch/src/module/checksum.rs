//! Checksums of downloads, as addresses, lists of sums and OCI write them.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use sha2::digest::Digest;

use super::{invalid, local_fault};
use crate::FetchError;

pub(super) struct Checksum {
    algorithm: &'static Algorithm,
    hex: String,
}

struct Algorithm {
    name: &'static str,
    digits: usize,
    hash: fn(&mut dyn Read) -> io::Result<String>,
}

static ALGORITHMS: [Algorithm; 5] = [
    Algorithm { name: "md5", digits: 32, hash: hash::<md5::Md5> },
    Algorithm { name: "sha1", digits: 40, hash: hash::<sha1::Sha1> },
    Algorithm { name: "sha256", digits: 64, hash: hash::<sha2::Sha256> },
    Algorithm { name: "sha384", digits: 96, hash: hash::<sha2::Sha384> },
    Algorithm { name: "sha512", digits: 128, hash: hash::<sha2::Sha512> },
];

fn hash<Hasher: Digest + io::Write>(content: &mut dyn Read) -> io::Result<String> {
    let mut hasher = Hasher::new();
    io::copy(content, &mut hasher)?;
    Ok(hex::encode(hasher.finalize()))
}

impl Checksum {
    /// `ALGORITHM:HEX`, or the digits alone.
    pub fn parse(text: &str) -> Result<Self, FetchError> {
        let lower = text.to_ascii_lowercase();
        let (name, hex) = lower.split_once(':').unwrap_or(("", &lower));
        let fits = |it: &&Algorithm| it.digits == hex.len() && (name.is_empty() || name == it.name);
        match ALGORITHMS.iter().find(fits) {
            Some(algorithm) if hex::decode(hex).is_ok() => Ok(Self { algorithm, hex: hex.into() }),
            _ => Err(invalid(format!(
                "{text:?} is not a checksum. Write sha256:HEX, or the same with sha384, sha512, \
                 sha1 or md5."
            ))),
        }
    }

    /// The sum of `name` in what `sha256sum` or its kin printed, in either style.
    pub fn in_list(list: &str, name: &str) -> Option<Self> {
        let is_it = |listed: &str| {
            listed.trim_matches(['*', '?', '(', ')']).rsplit('/').next() == Some(name)
        };
        let mut lines = list.trim_start_matches('\u{feff}').lines();
        lines.find_map(|line| match line.split_whitespace().collect::<Vec<_>>()[..] {
            [sum] => Self::parse(sum).ok(),
            [sum, listed] | [_, listed, "=", sum] if is_it(listed) => Self::parse(sum).ok(),
            _ => None,
        })
    }

    pub fn check_file(&self, path: &Path, what: &str) -> Result<(), FetchError> {
        self.check(File::open(path).map_err(local_fault)?, what)
    }

    pub fn check(&self, mut content: impl Read, what: &str) -> Result<(), FetchError> {
        let (name, found) = (self.algorithm.name, (self.algorithm.hash)(&mut content));
        let found = found.map_err(local_fault)?;
        if found == self.hex {
            return Ok(());
        }
        let detail = format!(
            "{what} should have the checksum {name}:{}, and has {name}:{found}. It was changed or \
             damaged; ask its publisher before you trust it.",
            self.hex
        );
        Err(FetchError::new("Checksum does not match", detail))
    }
}
