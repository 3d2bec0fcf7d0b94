//! Compiled objects and libraries, and their form as program binaries.
//!
//! ```text
//! magic (8) | format version (u32) | BLAKE3 of the rest (32) | JSON length (u64) | JSON | bitcode
//! ```
//! Numbers are little-endian. A field added to the JSON later needs `#[serde(default)]`.

use serde::{Deserialize, Serialize};

use crate::bundle::take;
use crate::{FormatError, SourceFile};

const MAGIC: &[u8; 8] = b"ATOMSOBJ";
const FORMAT_VERSION: u32 = 1;

/// Code that has not been linked with the built-in functions yet.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub is_library: bool,
    /// The sources that are not files.
    pub sources: Vec<SourceFile>,
    pub bitcode: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Description {
    is_library: bool,
    sources: Vec<SourceFile>,
}

impl Object {
    pub fn encode(&self) -> Vec<u8> {
        let description = Description { is_library: self.is_library, sources: self.sources.clone() };
        let json = serde_json::to_vec(&description).expect("a description is plain data");
        let body = [&(json.len() as u64).to_le_bytes()[..], &json, &self.bitcode].concat();
        [MAGIC, &FORMAT_VERSION.to_le_bytes()[..], blake3::hash(&body).as_bytes(), &body].concat()
    }

    pub fn decode(mut bytes: &[u8]) -> Result<Self, FormatError> {
        if take::<8>(&mut bytes) != Ok(*MAGIC) {
            return Err(FormatError::Foreign);
        }
        let version = u32::from_le_bytes(take(&mut bytes)?);
        if version != FORMAT_VERSION {
            return Err(FormatError::TooNew(version));
        }
        if take::<{ blake3::OUT_LEN }>(&mut bytes)? != *blake3::hash(bytes).as_bytes() {
            return Err(FormatError::Damaged);
        }
        let length = u64::from_le_bytes(take(&mut bytes)?) as usize;
        let (json, bitcode) = bytes.split_at_checked(length).ok_or(FormatError::Damaged)?;
        let Description { is_library, sources } =
            serde_json::from_slice(json).map_err(|_| FormatError::Damaged)?;
        Ok(Self { is_library, sources, bitcode: bitcode.to_vec() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_intact_encoding_is_decoded() {
        let sources = vec![SourceFile { path: "a.cl".into(), text: "int f();".into() }];
        let object = Object { is_library: true, sources, bitcode: vec![1, 2, 3] };
        let bytes = object.encode();
        assert_eq!(Object::decode(&bytes), Ok(object));
        for index in 0..bytes.len() {
            assert!(Object::decode(&bytes[..index]).is_err(), "cut at {index}");
            let mut flipped = bytes.clone();
            flipped[index] ^= 0x10;
            assert!(Object::decode(&flipped).is_err(), "flipped at {index}");
        }
    }
}

#[cfg(test)]
mod properties {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn any_object_survives_and_no_prefix_does(is_library: bool, text: String, bitcode: Vec<u8>, cut: prop::sample::Index) {
            let object = Object { is_library, sources: vec![SourceFile { path: text.clone(), text }], bitcode };
            let bytes = object.encode();
            prop_assert!(Object::decode(&bytes[..cut.index(bytes.len())]).is_err());
            prop_assert_eq!(Object::decode(&bytes), Ok(object));
        }

        #[test]
        fn nonsense_under_a_right_digest_is_refused(length in prop_oneof![0..100u64, any::<u64>()], rest: Vec<u8>) {
            let body = [&length.to_le_bytes()[..], &rest].concat();
            let bytes = [MAGIC, &FORMAT_VERSION.to_le_bytes()[..], blake3::hash(&body).as_bytes(), &body].concat();
            prop_assert_eq!(Object::decode(&bytes), Err(FormatError::Damaged));
        }
    }
}
