//! Images, and the file format that carries them with their derived code.
//!
//! ```text
//! magic (8) | format version (u32) | total length (u64) | BLAKE3 of the rest (32) | sections
//! section:    tag (u32) | length (u64) | bytes
//! ```
//! Numbers are little-endian. Each image is a manifest section and a bitcode section, followed by
//! its code sections. A reader skips unknown tags, and code of another ABI.

use crate::{Code, CodeKind, Key, Manifest, abi};

const MAGIC: &[u8; 8] = b"ATOMSCOP";
const FORMAT_VERSION: u32 = 1;
const MANIFEST: u32 = 1;
const BITCODE: u32 = 2;
/// The high bit keeps it apart from every other tag.
const CODE: u32 = 1 << 31 | abi::FINGERPRINT;

/// One translation unit's device code, normalised.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Image {
    pub manifest: Manifest,
    pub bitcode: Vec<u8>,
}

impl Image {
    pub fn key(&self) -> Key {
        Key::of_value(&self.manifest).with(&self.bitcode)
    }
}

/// An image and whatever code has been derived from it ahead of time.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Bundle {
    pub image: Image,
    pub codes: Vec<Code>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum FormatError {
    #[error("not an atomscope program binary")]
    Foreign,
    #[error("the program binary has format version {0}, which needs a newer atomscope")]
    TooNew(u32),
    #[error("the program binary is truncated or damaged")]
    Damaged,
}

impl Bundle {
    /// How many bytes [`Self::encoded_length`] needs to see.
    pub const HEADER_BYTES: usize = 20;

    pub fn code(&self, wanted: CodeKind) -> Option<&Code> {
        self.codes.iter().find(|code| code.kind.serves(wanted))
    }

    /// Writes the bundles of one source file, one for each target that it was built for.
    pub fn encode(bundles: &[Self]) -> Vec<u8> {
        let mut body = Vec::new();
        let mut section = |tag: u32, bytes: &[u8]| {
            body.extend(tag.to_le_bytes());
            body.extend((bytes.len() as u64).to_le_bytes());
            body.extend(bytes);
        };
        for bundle in bundles {
            section(MANIFEST, &serde_json::to_vec(&bundle.image.manifest).expect("a manifest is plain data"));
            section(BITCODE, &bundle.image.bitcode);
            for code in &bundle.codes {
                section(CODE, &postcard::to_stdvec(code).expect("code is plain data"));
            }
        }
        let length = (Self::HEADER_BYTES + blake3::OUT_LEN + body.len()) as u64;
        let digest = blake3::hash(&body);
        [MAGIC, &FORMAT_VERSION.to_le_bytes()[..], &length.to_le_bytes(), digest.as_bytes(), &body].concat()
    }

    /// The whole encoding's length, from its header.
    pub fn encoded_length(mut header: &[u8]) -> Result<usize, FormatError> {
        if take::<8>(&mut header) != Ok(*MAGIC) {
            return Err(FormatError::Foreign);
        }
        match u32::from_le_bytes(take(&mut header)?) {
            FORMAT_VERSION => Ok(u64::from_le_bytes(take(&mut header)?) as usize),
            version => Err(FormatError::TooNew(version)),
        }
    }

    pub fn decode(bytes: &[u8]) -> Result<Vec<Self>, FormatError> {
        let length = Self::encoded_length(bytes)?;
        let mut rest = bytes.get(Self::HEADER_BYTES..length).ok_or(FormatError::Damaged)?;
        if take::<{ blake3::OUT_LEN }>(&mut rest)? != *blake3::hash(rest).as_bytes() {
            return Err(FormatError::Damaged);
        }
        let mut bundles: Vec<Self> = Vec::new();
        while !rest.is_empty() {
            let tag = u32::from_le_bytes(take(&mut rest)?);
            let length = u64::from_le_bytes(take(&mut rest)?) as usize;
            let section = rest.split_off(..length).ok_or(FormatError::Damaged)?;
            match (tag, bundles.last_mut()) {
                (MANIFEST, _) => {
                    let manifest = serde_json::from_slice(section).map_err(|_| FormatError::Damaged)?;
                    bundles.push(Self { image: Image { manifest, bitcode: Vec::new() }, codes: Vec::new() });
                }
                (BITCODE, Some(bundle)) => bundle.image.bitcode = section.to_vec(),
                (CODE, Some(bundle)) => bundle.codes.extend(postcard::from_bytes(section).ok()),
                _ => {}
            }
        }
        Ok(bundles)
    }
}

pub(crate) fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], FormatError> {
    let (head, rest) = bytes.split_first_chunk().ok_or(FormatError::Damaged)?;
    *bytes = rest;
    Ok(*head)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Language;
    use atomscope_atomics::Target;

    fn bundle(target: Target) -> Bundle {
        let (kernels, variables, sites, files) = Default::default();
        let manifest = Manifest {
            language: Language::Hip,
            target,
            kernels,
            variables,
            sites,
            files,
            system_directories: Vec::new(),
            origin: None,
        };
        let code = Code {
            kind: CodeKind::Ptx,
            kernels: vec![Err("refused".into())],
            twins: vec![],
            sites: vec![],
            bytes: vec![7],
            bytes_with_twins: None,
        };
        Bundle { image: Image { manifest, bitcode: vec![1, 2, 3] }, codes: vec![code] }
    }

    #[test]
    fn bundles_survive_encoding() {
        let bundles = vec![bundle(Target::Gfx942), bundle(Target::Gfx1100)];
        assert_eq!(Bundle::decode(&Bundle::encode(&bundles)), Ok(bundles));
    }

    #[test]
    fn code_of_another_abi_is_dropped_and_its_image_kept() {
        let mut bytes = Bundle::encode(&[bundle(Target::Gfx942)]);
        let (digest, body) = bytes[Bundle::HEADER_BYTES..].split_at_mut(blake3::OUT_LEN);
        let tag = body.windows(4).position(|word| word == CODE.to_le_bytes()).unwrap();
        body[tag] ^= 1;
        digest.copy_from_slice(blake3::hash(body).as_bytes());
        assert_eq!(Bundle::decode(&bytes), Ok(vec![Bundle { codes: Vec::new(), ..bundle(Target::Gfx942) }]));
    }

    #[test]
    fn any_truncation_or_flipped_byte_is_refused() {
        let bytes = Bundle::encode(&[bundle(Target::Gfx942)]);
        for index in 0..bytes.len() {
            assert!(Bundle::decode(&bytes[..index]).is_err(), "cut at {index}");
            let mut flipped = bytes.clone();
            flipped[index] ^= 0x10;
            assert!(Bundle::decode(&flipped).is_err(), "flipped at {index}");
        }
    }
}

#[cfg(test)]
mod properties {
    use proptest::prelude::*;

    use super::*;

    /// A body under a header and digest that vouch for it, so that the sections are reached.
    fn sealed(body: &[u8]) -> Vec<u8> {
        let length = (Bundle::HEADER_BYTES + blake3::OUT_LEN + body.len()) as u64;
        [MAGIC, &FORMAT_VERSION.to_le_bytes()[..], &length.to_le_bytes(), blake3::hash(body).as_bytes(), body]
            .concat()
    }

    proptest! {
        #[test]
        fn foreign_bytes_and_other_versions_are_refused(bytes: Vec<u8>, version in FORMAT_VERSION + 1..) {
            prop_assert_eq!(Bundle::decode(&bytes), Err(FormatError::Foreign));
            let newer = [MAGIC, &version.to_le_bytes()[..], &bytes].concat();
            prop_assert_eq!(Bundle::decode(&newer), Err(FormatError::TooNew(version)));
        }

        #[test]
        fn sections_of_any_length_and_content_give_no_image(
            tag in prop::sample::select(vec![MANIFEST, BITCODE, CODE, 9]),
            length in prop_oneof![0..100u64, any::<u64>()],
            bytes: Vec<u8>,
        ) {
            let body = [&tag.to_le_bytes()[..], &length.to_le_bytes(), &bytes].concat();
            let decoded = Bundle::decode(&sealed(&body));
            prop_assert!(decoded == Err(FormatError::Damaged) || length <= bytes.len() as u64 && decoded == Ok(Vec::new()));
        }
    }
}
