//! Checks the OpenPGP signature on a release's list of checksums.

use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey, SignedPublicSubKey};
use pgp::packet::{Signature, SignatureType};
use pgp::types::{KeyDetails, Tag, Timestamp};
use serde::{Deserialize, Serialize};

use crate::{Environment, variable};

#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
pub struct SignaturePolicy {
    /// Even the default registry must list keys.
    pub refuse_unsigned: bool,
    pub refuse_expired: bool,
}

impl SignaturePolicy {
    pub fn from_environment(environment: &Environment) -> Self {
        let is_set = |name| variable(environment, name).is_some_and(|value| value == "true");
        Self {
            refuse_unsigned: is_set("OPENTOFU_ENFORCE_GPG_VALIDATION"),
            refuse_expired: is_set("OPENTOFU_ENFORCE_GPG_EXPIRATION"),
        }
    }
}

/// What is known of a signature that matches, from best to worst.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Valid,
    Expired,
    Revoked,
}

/// The standing and the primary key's id. The error is a clause that gives the cause.
pub fn verify<'a>(
    document: &[u8],
    signature: &[u8],
    armoured_keys: impl Iterator<Item = &'a str>,
) -> Result<(Standing, String), &'static str> {
    let signatures = DetachedSignature::from_bytes_many(signature)
        .and_then(Iterator::collect::<Result<Vec<_>, _>>)
        .ok()
        .filter(|all| !all.is_empty())
        .ok_or("its signature file is not a binary OpenPGP signature")?;
    let mut keys = Vec::new();
    for armour in armoured_keys {
        let ring = SignedPublicKey::from_string_many(armour)
            .and_then(|(ring, _)| ring.collect::<Result<Vec<_>, _>>());
        keys.extend(ring.map_err(|_| "the registry lists a key that cannot be read")?);
    }
    let verdicts = keys.iter().flat_map(|key| {
        let standings = signatures.iter().filter_map(|it| standing(key, &it.signature, document));
        standings.map(|standing| (standing, key.legacy_key_id().to_string().to_uppercase()))
    });
    // A registry may list a key twice, before and after its life was extended or ended.
    verdicts
        .min_by_key(|(standing, _)| (*standing != Standing::Revoked, *standing))
        .ok_or("its checksums are not signed by any key that the registry lists")
}

/// `None` unless the key or one of its subkeys made this signature, and is meant for signing.
fn standing(key: &SignedPublicKey, signature: &Signature, document: &[u8]) -> Option<Standing> {
    let primary = &key.primary_key;
    let certification = newest(self_signatures(key))?;
    let of_signer = if signature.verify(primary, document).is_ok() {
        may_sign(certification).then_some(Standing::Valid)?
    } else {
        let made_it = |it: &&SignedPublicSubKey| signature.verify(&it.key, document).is_ok();
        subkey_standing(key, key.public_subkeys.iter().find(made_it)?)?
    };
    if key.details.revocation_signatures.iter().any(|it| it.verify_key(primary).is_ok()) {
        return Some(Standing::Revoked);
    }
    let lifetime = signature.signature_expiration_time().and_then(|it| it.as_secs());
    let of_signature = by_age(signature.created()?, lifetime);
    Some(of_signer.max(of_signature).max(by_age(primary.created_at(), key_life(certification))))
}

fn subkey_standing(key: &SignedPublicKey, subkey: &SignedPublicSubKey) -> Option<Standing> {
    let primary = &key.primary_key;
    let genuine = |kind| {
        subkey.signatures.iter().filter(move |it| {
            it.typ() == Some(kind) && it.verify_subkey_binding(primary, &subkey.key).is_ok()
        })
    };
    if genuine(SignatureType::SubkeyRevocation).next().is_some() {
        return Some(Standing::Revoked);
    }
    let binding = newest(genuine(SignatureType::SubkeyBinding)).filter(|it| may_sign(it))?;
    // The subkey's own word that it belongs to this key.
    binding.embedded_signature()?.verify_primary_key_binding(&subkey.key, primary).ok()?;
    Some(by_age(subkey.key.created_at(), key_life(binding)))
}

/// Those by which a key states its own uses and lifetime.
fn self_signatures(key: &SignedPublicKey) -> impl Iterator<Item = &Signature> {
    let (primary, details) = (&key.primary_key, &key.details);
    let of_users = details.users.iter().flat_map(move |user| {
        user.signatures.iter().filter(move |it| {
            it.typ() != Some(SignatureType::CertRevocation)
                && it.verify_certification(primary, Tag::UserId, &user.id).is_ok()
        })
    });
    details
        .direct_signatures
        .iter()
        .filter(move |it| it.verify_key(primary).is_ok())
        .chain(of_users)
}

fn newest<'a>(signatures: impl Iterator<Item = &'a Signature>) -> Option<&'a Signature> {
    signatures.max_by_key(|it| it.created().map(Timestamp::as_secs))
}

/// Old keys state no uses at all.
fn may_sign(self_signature: &Signature) -> bool {
    let uses = self_signature.key_flags();
    uses.sign() || uses == Default::default()
}

fn key_life(self_signature: &Signature) -> Option<u32> {
    self_signature.key_expiration_time()?.as_secs()
}

fn by_age(created: Timestamp, lifetime: Option<u32>) -> Standing {
    let age = Timestamp::now().as_secs().saturating_sub(created.as_secs());
    if lifetime.is_some_and(|seconds| age > seconds) { Standing::Expired } else { Standing::Valid }
}
