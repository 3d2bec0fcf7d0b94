//! nvcc's container of device code. Each entry is machine code or PTX for one architecture, and may be compressed.

use std::io::Read;

use atomscope_image::ptx::MOST_BYTES;

pub const MAGIC: [u8; 4] = 0xba55_ed50_u32.to_le_bytes();
pub const HEADER_BYTES: usize = 16;
/// The fields that we read. An entry's header may go on.
const ENTRY_HEADER_BYTES: usize = 64;

const PTX: u64 = 1;
/// An entry's flags.
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;
const ONLY_THIS_ARCHITECTURE: u64 = 0x10_0000;

/// What is wrong with the bytes.
pub type Result<T> = std::result::Result<T, &'static str>;

const CUT_SHORT: &str = "it is cut short";

pub struct Entry<'a> {
    header: &'a [u8],
    payload: &'a [u8],
}

/// The little-endian number that has so many bytes at this offset.
fn field(header: &[u8], offset: usize, bytes: usize) -> u64 {
    header[offset..offset + bytes].iter().rfold(0, |number, &byte| number << 8 | u64::from(byte))
}

/// The length of the whole, by its header.
pub fn length(bytes: &[u8]) -> Result<usize> {
    let header = bytes.get(..HEADER_BYTES).ok_or(CUT_SHORT)?;
    if !header.starts_with(&MAGIC) || field(header, 4, 2) != 1 || field(header, 6, 2) != HEADER_BYTES as u64 {
        return Err("its header is of an unknown kind");
    }
    let length = u32::try_from(field(header, 8, 8)).or(Err("its header gives a size of more than 4 GiB"))?;
    Ok(HEADER_BYTES + length as usize)
}

pub fn entries(bytes: &[u8]) -> Result<Vec<Entry<'_>>> {
    let (mut rest, mut entries) = (bytes.get(HEADER_BYTES..length(bytes)?).ok_or(CUT_SHORT)?, Vec::new());
    while !rest.is_empty() {
        let start = rest.get(..ENTRY_HEADER_BYTES).ok_or(CUT_SHORT)?;
        let header = rest.split_off(..field(start, 4, 4) as usize).ok_or(CUT_SHORT)?;
        if header.len() < ENTRY_HEADER_BYTES {
            return Err("an entry's header is too short");
        }
        entries.push(Entry {
            header,
            payload: rest.split_off(..field(header, 8, 8) as usize).ok_or(CUT_SHORT)?,
        });
    }
    Ok(entries)
}

impl Entry<'_> {
    pub fn is_ptx(&self) -> bool {
        field(self.header, 0, 2) == PTX
    }

    /// 90 for `sm_90`.
    pub fn architecture(&self) -> u32 {
        field(self.header, 28, 4) as u32
    }

    /// As for `sm_90a`, whose PTX no later chip takes.
    pub fn is_specific(&self) -> bool {
        self.has(ONLY_THIS_ARCHITECTURE)
    }

    pub fn runs_on(&self, architecture: u32) -> bool {
        if self.is_specific() {
            self.architecture() == architecture
        } else {
            self.architecture() <= architecture
        }
    }

    fn has(&self, flag: u64) -> bool {
        field(self.header, 40, 8) & flag != 0
    }

    /// Decompressed, with any padding.
    pub fn contents(&self) -> Result<Vec<u8>> {
        if !self.has(LZ4 | ZSTD) {
            return Ok(self.payload.into());
        }
        let compressed = self.payload.get(..field(self.header, 16, 4) as usize).ok_or(CUT_SHORT)?;
        let length = field(self.header, 56, 8) as usize;
        if length > MOST_BYTES {
            return Err("an entry is too large");
        }
        let mut contents = vec![0; length];
        let is_whole = if self.has(LZ4) {
            lz4_flex::block::decompress_into(compressed, &mut contents).is_ok_and(|written| written == length)
        } else {
            let decoder = ruzstd::decoding::StreamingDecoder::new(compressed);
            decoder.is_ok_and(|mut decoder| decoder.read_exact(&mut contents).is_ok())
        };
        if is_whole { Ok(contents) } else { Err("an entry cannot be decompressed") }
    }
}
