//! Digests, identifiers, and text cut to fit an object.

use sha2::{Digest, Sha256};

pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// 80 random bits.
pub fn random_id() -> String {
    hex::encode(rand::random::<[u8; 10]>())
}

/// At most `limit` bytes, ending in an ellipsis where something was left out.
pub fn cut(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..text.floor_char_boundary(limit - '…'.len_utf8())])
}
