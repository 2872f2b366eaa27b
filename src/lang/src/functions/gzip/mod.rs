//! A gzip writer whose output is OpenTofu's, byte for byte.
//!
//! `base64gzip` mostly fills a machine's user data, where any other bytes, however equivalent,
//! would plan to replace the machine. Compression libraries each choose their own matches and
//! codes, so this one is ours: it makes the choices that Go makes at its default level.

mod block;
mod huffman;
mod matcher;

use self::block::BitWriter;

pub(super) fn compress(input: &[u8]) -> Vec<u8> {
    // Deflate, no flags, no time, and an unknown operating system.
    let mut writer = BitWriter::after(vec![0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF]);
    matcher::split_into_blocks(input, |tokens, source| block::write(&mut writer, tokens, source));
    // OpenTofu flushes and then closes, and each of those adds an empty block.
    block::write_stored(&mut writer, &[], false);
    block::write_stored(&mut writer, &[], true);

    let mut checksum = flate2::Crc::new();
    checksum.update(input);
    writer.bytes(&checksum.sum().to_le_bytes());
    writer.bytes(&(input.len() as u32).to_le_bytes());
    writer.finish()
}

#[derive(Clone, Copy)]
enum Token {
    Literal(u8),
    Copy { length: usize, distance: usize },
}
