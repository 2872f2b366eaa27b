//! `rsadecrypt`, for keys in PKCS #1, PKCS #8 or OpenSSH form.

use aws_lc_rs::encoding::{AsDer, Pkcs8V1Der};
use aws_lc_rs::rsa::{
    KeyPair, KeyPairComponents, Pkcs1PrivateDecryptingKey, PrivateDecryptingKey,
    PublicKeyComponents,
};
use dashu_int::UBig;

use super::encoding::{base64_argument, from_base64, to_text};
use super::signature::{Call, Function, Outcome, failure, fault, string};
use crate::Type;

pub(super) fn functions() -> Vec<Function> {
    vec![Function::new("rsadecrypt", [string(), string()], Type::String, rsadecrypt)]
}

fn rsadecrypt(call: &Call) -> Outcome {
    let ciphertext = base64_argument(call, 0)?;
    let key = private_key(call.text(1)).ok_or_else(|| {
        fault(1, "an RSA private key of 2048 to 8192 bits is required, as PEM with no passphrase")
    })?;
    let mut buffer = vec![0; key.min_output_size()];
    let plaintext = key.decrypt(&ciphertext, &mut buffer);
    to_text(plaintext.map_err(|_| failure("the text was not encrypted for this key"))?.to_vec())
}

fn private_key(pem: &str) -> Option<Pkcs1PrivateDecryptingKey> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let body: String = rest.split_once("-----END ")?.0.split_whitespace().collect();
    let bytes = from_base64(&body).ok()?;
    let pair = match label {
        "RSA PRIVATE KEY" => KeyPair::from_der(&bytes).ok()?,
        "PRIVATE KEY" => KeyPair::from_pkcs8(&bytes).ok()?,
        "OPENSSH PRIVATE KEY" => from_openssh(&bytes)?,
        _ => return None,
    };
    let pkcs8: Pkcs8V1Der = pair.as_der().ok()?;
    Pkcs1PrivateDecryptingKey::new(PrivateDecryptingKey::from_pkcs8(pkcs8.as_ref()).ok()?).ok()
}

fn from_openssh(bytes: &[u8]) -> Option<KeyPair> {
    let ([cipher, _kdf, _options], rest) = fields(bytes.strip_prefix(b"openssh-key-v1\0")?)?;
    // The number of keys comes before the public key, and two check words before the private one.
    let ([_public, private], _) = fields(rest.get(4..)?)?;
    let ([algorithm, numbers @ ..], _) = fields::<7>(private.get(8..)?)?;
    let [n, e, d, q_inv, p, q] = numbers.map(UBig::from_be_bytes);
    if cipher != b"none" || algorithm != b"ssh-rsa" || p <= UBig::ONE || q <= UBig::ONE {
        return None;
    }
    let (dp, dq) = (&d % (&p - 1u8), &d % (&q - 1u8));
    let [n, e, d, p, q, dp, dq, q_inv] = [n, e, d, p, q, dp, dq, q_inv].map(|x| x.to_be_bytes());
    let public_key = PublicKeyComponents { n, e };
    let components = KeyPairComponents { public_key, d, p, q, dP: dp, dQ: dq, qInv: q_inv };
    KeyPair::from_components(&components).ok()
}

/// The first `N` fields, each led by its length, and what follows them.
fn fields<const N: usize>(mut bytes: &[u8]) -> Option<([&[u8]; N], &[u8])> {
    let mut fields = [&bytes[..0]; N];
    for field in &mut fields {
        let (length, rest) = bytes.split_first_chunk()?;
        (*field, bytes) = rest.split_at_checked(u32::from_be_bytes(*length) as usize)?;
    }
    Some((fields, bytes))
}
