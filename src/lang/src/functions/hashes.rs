//! Digests of strings and files, UUIDs and `bcrypt`.

use std::io::Write;

use md5::Md5;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};
use uuid::Uuid;

use super::encoding::to_base64;
use super::files;
use super::limits::MAX_BCRYPT_COST;
use super::signature::{Call, Function, Outcome, failure, fault, number, string, wrong_count};
use crate::{Type, Value};

pub(super) fn functions() -> Vec<Function> {
    vec![
        Function::of_text("md5", |call| of_text::<Md5>(call, to_hex)),
        Function::of_text("sha1", |call| of_text::<Sha1>(call, to_hex)),
        Function::of_text("sha256", |call| of_text::<Sha256>(call, to_hex)),
        Function::of_text("sha512", |call| of_text::<Sha512>(call, to_hex)),
        Function::of_text("base64sha256", |call| of_text::<Sha256>(call, to_base64)),
        Function::of_text("base64sha512", |call| of_text::<Sha512>(call, to_base64)),
        Function::of_text("filemd5", |call| of_file::<Md5>(call, to_hex)),
        Function::of_text("filesha1", |call| of_file::<Sha1>(call, to_hex)),
        Function::of_text("filesha256", |call| of_file::<Sha256>(call, to_hex)),
        Function::of_text("filesha512", |call| of_file::<Sha512>(call, to_hex)),
        Function::of_text("filebase64sha256", |call| of_file::<Sha256>(call, to_base64)),
        Function::of_text("filebase64sha512", |call| of_file::<Sha512>(call, to_base64)),
        Function::of_text("bcrypt", bcrypt).variadic(number()),
        Function::new("uuid", [], Type::String, uuid),
        Function::new("uuidv5", [string(), string()], Type::String, uuidv5),
    ]
}

fn to_hex(bytes: &[u8]) -> Value {
    Value::string(hex::encode(bytes))
}

fn of_text<D: Digest>(call: &Call, spell: fn(&[u8]) -> Value) -> Outcome {
    Ok(spell(&D::digest(call.text(0))))
}

fn of_file<D: Digest + Write>(call: &Call, spell: fn(&[u8]) -> Value) -> Outcome {
    let mut digest = D::new();
    std::io::copy(&mut files::open(call)?, &mut digest)
        .map_err(|error| files::unreadable(call, &error))?;
    Ok(spell(&digest.finalize()))
}

fn bcrypt(call: &Call) -> Outcome {
    let Some(salt) = call.host.random_bytes() else { return Ok(Value::unknown(Type::String)) };
    let asked = match call.arguments.len() {
        1 => None,
        2 => Some(call.integer(1)?),
        given => return Err(wrong_count("bcrypt", "1 or 2", given)),
    };
    // A cost too low for the algorithm means the default.
    let cost = asked.filter(|cost| *cost >= 4).unwrap_or(10);
    if cost > MAX_BCRYPT_COST {
        return Err(fault(1, format!("the cost is past the limit of {MAX_BCRYPT_COST}")));
    }
    if call.text(0).len() > 72 {
        return Err(fault(0, "bcrypt takes at most 72 bytes"));
    }
    let hash = bcrypt::hash_with_salt(call.text(0), cost as u32, salt).map_err(failure)?;
    Ok(Value::string(hash.format_for_version(bcrypt::Version::TwoA)))
}

/// All 128 bits are random, with no version field, as in OpenTofu.
fn uuid(call: &Call) -> Outcome {
    let spell = |bytes| Value::string(Uuid::from_bytes(bytes).to_string());
    Ok(call.host.random_bytes().map_or(Value::unknown(Type::String), spell))
}

fn uuidv5(call: &Call) -> Outcome {
    let namespace = match call.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => Uuid::try_parse(&other.to_ascii_lowercase()).map_err(|_| {
            fault(0, format!("{} is not dns, url, oid, x500 or a UUID", call.shown(0)))
        })?,
    };
    Ok(Value::string(Uuid::new_v5(&namespace, call.text(1).as_bytes()).to_string()))
}
