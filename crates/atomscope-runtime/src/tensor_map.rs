//! What `cuTensorMapEncodeTiled` describes: a tensor in global memory, and the box of it that one copy moves.
//!
//! A map's 128 bytes are opaque to programs. A GPU's driver fills them in its way, and the CPU back end in ours.

use atomscope_atomics::Type;
use atomscope_image::asynchronous::{MAX_RANK, StoredMap};

use crate::{Error, Result};

pub const TENSOR_MAP_BYTES: usize = 128;
pub type EncodedTensorMap = [u8; TENSOR_MAP_BYTES];

/// The driver's number for each of the types that `tensormap.replace` numbers.
const DATA_TYPES: [u32; 13] = [0, 1, 2, 3, 4, 5, 6, 7, 10, 8, 9, 11, 12];

/// Numbers are the driver's own. Dimensions go from the innermost out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TensorMap {
    pub data_type: u32,
    pub rank: u32,
    pub address: u64,
    pub sizes: [u64; MAX_RANK],
    /// In bytes, from the second dimension on.
    pub strides: [u64; MAX_RANK - 1],
    pub box_sizes: [u32; MAX_RANK],
    /// Every so many elements of the box are moved.
    pub steps: [u32; MAX_RANK],
    pub interleave: u32,
    pub swizzle: u32,
    pub promotion: u32,
    /// Elements outside the tensor are loaded as NaN, and otherwise as zero.
    pub fills_with_nan: u32,
}

/// A `CUtensorMapDataType`.
#[derive(Clone, Copy)]
pub(crate) struct Element {
    pub ty: Type,
    /// A load rounds it to TensorFloat-32.
    pub is_rounded: bool,
    pub flushes_denormals: bool,
}

impl TensorMap {
    pub(crate) fn element(&self) -> Option<Element> {
        use Type::*;
        const TYPES: [Type; 13] = [U8, U16, U32, I32, U64, I64, F16, F32, F64, Bf16, F32, F32, F32];
        let (is_rounded, flushes_denormals) = (self.data_type >= 11, matches!(self.data_type, 10 | 12));
        Some(Element { ty: *TYPES.get(self.data_type as usize)?, is_rounded, flushes_denormals })
    }

    /// The bytes over which 16-byte pieces are permuted, or 16 if they are not.
    pub(crate) fn swizzle_span(&self) -> usize {
        16 << self.swizzle
    }

    /// The limits are those in the driver's reference.
    fn is_valid(&self) -> bool {
        let (Some(element), rank @ 1..=MAX_RANK) = (self.element(), self.rank as usize) else { return false };
        let row_bytes = self.box_sizes[0] as usize * element.ty.bytes() as usize;
        self.address.is_multiple_of(16)
            && self.sizes[..rank].iter().all(|size| (1..=1 << 32).contains(size))
            && self.strides[..rank - 1].iter().all(|stride| stride.is_multiple_of(16) && *stride < 1 << 40)
            && self.box_sizes[..rank].iter().all(|size| (1..=256).contains(size))
            && self.steps[..rank].iter().all(|step| (1..=8).contains(step))
            && row_bytes.is_multiple_of(16)
            && self.interleave == 0
            && (self.swizzle == 0 || self.swizzle <= 3 && row_bytes <= self.swizzle_span())
            && self.promotion <= 3
            && self.fills_with_nan <= element.ty.is_float().into()
    }

    /// In the CPU back end's form.
    pub(crate) fn encode(&self) -> Result<EncodedTensorMap> {
        if matches!(self.interleave, 1 | 2) {
            return Err(Error::Refused("an interleaved tensor map is not supported on the CPU".into()));
        }
        let element = DATA_TYPES.iter().position(|&each| each == self.data_type).filter(|_| self.is_valid());
        let element = element.ok_or_else(|| {
            Error::InvalidValue("the tensor map's parameters are outside their limits".into())
        })?;
        let less_one = |number: u32| number.saturating_sub(1);
        let stored = StoredMap {
            address: self.address,
            strides: std::array::from_fn(|axis| self.strides.get(axis).copied().unwrap_or_default()),
            sizes: self.sizes.map(|size| size.saturating_sub(1) as u32),
            box_sizes: self.box_sizes.map(less_one),
            steps: self.steps.map(less_one),
            rank: less_one(self.rank),
            element: element as u16,
            swizzle: self.swizzle as u16,
            fills_with_nan: self.fills_with_nan as u16,
            ..StoredMap::default()
        };
        // SAFETY: its fields are integers, with no padding between them.
        Ok(unsafe { std::mem::transmute::<StoredMap, EncodedTensorMap>(stored) })
    }

    /// The promotion is lost, since it only advises a cache.
    pub(crate) fn decode(bytes: &EncodedTensorMap) -> Option<Self> {
        // SAFETY: any bytes make integers.
        let stored = unsafe { std::mem::transmute::<EncodedTensorMap, StoredMap>(*bytes) };
        let one_more = |number: u32| number.wrapping_add(1);
        let map = Self {
            data_type: *DATA_TYPES.get(usize::from(stored.element))?,
            rank: one_more(stored.rank),
            address: stored.address,
            sizes: stored.sizes.map(|size| u64::from(size) + 1),
            strides: std::array::from_fn(|axis| stored.strides[axis]),
            box_sizes: stored.box_sizes.map(one_more),
            steps: stored.steps.map(one_more),
            interleave: stored.interleave.into(),
            swizzle: stored.swizzle.into(),
            promotion: 0,
            fills_with_nan: stored.fills_with_nan.into(),
        };
        map.is_valid().then_some(map)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LARGEST: TensorMap = TensorMap {
        data_type: 7,
        rank: 5,
        address: u64::MAX - 15,
        sizes: [1 << 32; 5],
        strides: [(1 << 40) - 16; 4],
        box_sizes: [256; 5],
        steps: [8; 5],
        interleave: 0,
        swizzle: 0,
        promotion: 0,
        fills_with_nan: 1,
    };

    #[test]
    fn the_largest_map_fits_and_comes_back() {
        assert_eq!(TensorMap::decode(&LARGEST.encode().unwrap()), Some(LARGEST));
    }

    #[test]
    fn other_bytes_are_no_map() {
        assert_eq!(TensorMap::decode(&[0; TENSOR_MAP_BYTES]), None);
        assert!(TensorMap { swizzle: 3, ..LARGEST }.encode().is_err());
    }
}
