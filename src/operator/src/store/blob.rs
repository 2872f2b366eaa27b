//! Bytes of any size as one value of a Secret. What does not fit goes to immutable chunks, and the
//! value lists them, so a reader never sees half of a write.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use k8s_openapi::ByteString;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{DeleteParams, ObjectMeta, PostParams};
use serde::{Deserialize, Serialize};

use super::{Result, Store, StoreError, labels};
use crate::text::{digest, random_id};

/// A little under the limit for a Secret's data, to leave room for other keys.
const CHUNK_BYTES: usize = 1_040_000;
/// Not gzip, so that tofu fails on chunked state instead of reading it as empty.
const MANIFEST_MAGIC: &[u8] = b"loam chunks 1\n";
const MAX_UNPACKED_MIB: u64 = 500;
pub const DATA_KEY: &str = "data";

#[derive(Serialize, Deserialize)]
struct Manifest {
    chunks: Vec<String>,
    digest: String,
}

impl Store {
    /// The value that stands for `bytes`.
    pub(super) async fn pack(&self, group: &str, bytes: &[u8]) -> Result<Vec<u8>> {
        if bytes.len() <= CHUNK_BYTES {
            return Ok(bytes.to_vec());
        }
        let id = random_id();
        let mut manifest = Manifest { chunks: vec![], digest: digest(bytes) };
        for (index, piece) in bytes.chunks(CHUNK_BYTES).enumerate() {
            let name = format!("loam-chunk-{id}-{index}");
            let chunk = Secret { immutable: Some(true), ..secret(&name, "chunk", group, piece) };
            manifest.chunks.push(name);
            if let Err(error) = self.secrets.create(&PostParams::default(), &chunk).await {
                self.delete_chunks(manifest).await;
                return Err(error.into());
            }
        }
        Ok([MANIFEST_MAGIC, &to_json(&manifest)].concat())
    }

    pub(super) async fn unpack(&self, value: &[u8]) -> Result<Vec<u8>> {
        let Some(manifest) = manifest(value)? else { return Ok(value.to_vec()) };
        let mut bytes = vec![];
        for name in &manifest.chunks {
            let chunk = self.secrets.get_opt(name).await?;
            let piece = chunk.as_ref().and_then(|chunk| data(chunk, DATA_KEY));
            bytes.extend(piece.ok_or_else(|| damaged(format!("its chunk {name} is missing")))?);
        }
        match digest(&bytes) == manifest.digest {
            true => Ok(bytes),
            false => Err(damaged("its chunks do not match their checksum")),
        }
    }

    /// Deletes the chunks of a value that is no longer stored anywhere.
    pub(super) async fn discard(&self, value: Option<&[u8]>) {
        if let Some(Ok(Some(manifest))) = value.map(manifest) {
            self.delete_chunks(manifest).await;
        }
    }

    async fn delete_chunks(&self, manifest: Manifest) {
        for name in manifest.chunks {
            if let Err(error) = self.secrets.delete_opt(&name, &DeleteParams::default()).await {
                tracing::warn!("cannot delete {name}: {}", super::describe(&error));
            }
        }
    }

    /// Creates or overwrites a Secret that holds nothing but `bytes`.
    pub(super) async fn put(
        &self,
        name: &str,
        kind: &str,
        group: &str,
        bytes: &[u8],
    ) -> Result<()> {
        let new = secret(name, kind, group, &self.pack(group, bytes).await?);
        match self.secrets.create(&PostParams::default(), &new).await {
            Err(error) if super::has_code(&error, 409) => {
                let old = self.secrets.get(name).await?;
                self.secrets.replace(name, &PostParams::default(), &new).await?;
                self.discard(data(&old, DATA_KEY)).await;
                Ok(())
            }
            created => Ok(created.map(drop)?),
        }
    }

    pub(super) async fn remove(&self, name: &str) -> Result<()> {
        if let Some(old) = self.secrets.get_opt(name).await? {
            self.secrets.delete_opt(name, &DeleteParams::default()).await?;
            self.discard(data(&old, DATA_KEY)).await;
        }
        Ok(())
    }
}

fn manifest(value: &[u8]) -> Result<Option<Manifest>> {
    let parsed = value.strip_prefix(MANIFEST_MAGIC).map(serde_json::from_slice).transpose();
    parsed.map_err(|_| damaged("its list of chunks is damaged"))
}

pub fn secret(name: &str, kind: &str, group: &str, value: &[u8]) -> Secret {
    Secret {
        metadata: ObjectMeta {
            name: Some(name.to_owned()),
            labels: Some(labels(kind, group)),
            ..ObjectMeta::default()
        },
        data: Some([(DATA_KEY.to_owned(), ByteString(value.to_vec()))].into()),
        ..Secret::default()
    }
}

pub fn data<'a>(secret: &'a Secret, key: &str) -> Option<&'a [u8]> {
    Some(&secret.data.as_ref()?.get(key)?.0)
}

pub fn damaged(cause: impl Into<String>) -> StoreError {
    StoreError::Damaged(cause.into())
}

pub fn to_json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("every map has text for keys")
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(vec![], Compression::default());
    encoder.write_all(bytes).and_then(|()| encoder.finish()).expect("memory takes any write")
}

pub fn gunzip(packed: &[u8]) -> Result<Vec<u8>> {
    let mut decoder = GzDecoder::new(packed).take(MAX_UNPACKED_MIB << 20);
    let mut bytes = vec![];
    let read = decoder.read_to_end(&mut bytes);
    read.map_err(|error| damaged(format!("it is not whole gzip data ({error})")))?;
    match decoder.limit() {
        0 => Err(damaged(format!("it unpacks to over {MAX_UNPACKED_MIB} MiB"))),
        _ => Ok(bytes),
    }
}
