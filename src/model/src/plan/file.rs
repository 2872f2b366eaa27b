//! The stored form of a plan: a line that names the format, then the plan as gzipped JSON.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;

use super::Plan;

const MAGIC: &str = "loam plan ";
/// Raised whenever an older program would misread a plan, or a newer one an old plan.
const FORMAT: u8 = b'1';
const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
/// A runner's plan is unpacked in the controller, which must survive whatever it is sent.
const MAX_UNPACKED_MIB: u64 = 512;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct PlanFileError(pub String);

impl Plan {
    /// The stored form: versioned and compressed.
    pub fn to_bytes(&self) -> Vec<u8> {
        let json = serde_json::to_vec(self).expect("every map in a plan has text for keys");
        let header = [MAGIC.as_bytes(), &[FORMAT, b'\n']].concat();
        let mut encoder = GzEncoder::new(header, Compression::default());
        encoder.write_all(&json).and_then(|()| encoder.finish()).expect("memory takes any write")
    }

    /// Whether the bytes claim to be a saved plan, of Loam's or of OpenTofu's.
    pub fn is_plan_file(bytes: &[u8]) -> bool {
        bytes.starts_with(MAGIC.as_bytes()) || bytes.starts_with(ZIP_MAGIC)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, PlanFileError> {
        let refuse = |reason: &str| Err(PlanFileError(reason.into()));
        match bytes.strip_prefix(MAGIC.as_bytes()) {
            Some([FORMAT, b'\n', packed @ ..]) => unpack(packed),
            Some([_, _, ..]) => refuse("another version of Loam saved this plan; plan again"),
            None if bytes.starts_with(ZIP_MAGIC) => refuse(
                "this is a zip archive, as OpenTofu's and Terraform's plans are; Loam reads only \
                 the plans that it saved, so plan again with Loam",
            ),
            _ => refuse("this is not a saved plan"),
        }
    }
}

fn unpack(packed: &[u8]) -> Result<Plan, PlanFileError> {
    let damaged = |cause| PlanFileError(format!("the saved plan is damaged ({cause}); plan again"));
    let mut decoder = GzDecoder::new(packed).take(MAX_UNPACKED_MIB << 20);
    let mut json = vec![];
    decoder.read_to_end(&mut json).map_err(|error| damaged(error.to_string()))?;
    if decoder.limit() == 0 {
        return Err(PlanFileError(format!("the plan unpacks to over {MAX_UNPACKED_MIB} MiB")));
    }
    // The parser's own message may quote a value, which may be sensitive.
    serde_json::from_slice(&json)
        .map_err(|error| damaged(format!("unreadable at byte {}", error.column())))
}
