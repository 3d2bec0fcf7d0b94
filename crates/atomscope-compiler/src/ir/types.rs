use super::*;
use llvm_sys::LLVMTypeKind::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Type(pub(super) LLVMTypeRef);

/// LLVM takes arrays through mutable pointers, and only reads them.
pub(super) fn raw_types(types: &[Type]) -> *mut LLVMTypeRef {
    types.as_ptr().cast_mut().cast()
}

impl Type {
    pub fn void() -> Self {
        Self(llvm!(LLVMVoidTypeInContext(context())))
    }

    pub fn int(bits: u32) -> Self {
        Self(llvm!(LLVMIntTypeInContext(context(), bits)))
    }

    /// The IEEE type of 16, 32 or 64 bits.
    pub fn float(bits: u32) -> Self {
        Self(match bits {
            16 => llvm!(LLVMHalfTypeInContext(context())),
            32 => llvm!(LLVMFloatTypeInContext(context())),
            _ => llvm!(LLVMDoubleTypeInContext(context())),
        })
    }

    pub fn bfloat() -> Self {
        Self(llvm!(LLVMBFloatTypeInContext(context())))
    }

    pub fn pointer() -> Self {
        Self::pointer_in(address_space::GENERIC)
    }

    pub fn pointer_in(space: u32) -> Self {
        Self(llvm!(LLVMPointerTypeInContext(context(), space)))
    }

    pub fn structure(fields: &[Self]) -> Self {
        Self(llvm!(LLVMStructTypeInContext(context(), raw_types(fields), fields.len() as u32, 0)))
    }

    pub fn array(self, length: u64) -> Self {
        Self(llvm!(LLVMArrayType2(self.0, length)))
    }

    pub fn vector(self, length: u32) -> Self {
        Self(llvm!(LLVMVectorType(self.0, length)))
    }

    /// A function that returns this type.
    pub fn function(self, parameters: &[Self]) -> Self {
        Self(llvm!(LLVMFunctionType(self.0, raw_types(parameters), parameters.len() as u32, 0)))
    }

    fn kind(self) -> LLVMTypeKind {
        llvm!(LLVMGetTypeKind(self.0))
    }

    /// Of a function type.
    pub fn result(self) -> Self {
        Self(llvm!(LLVMGetReturnType(self.0)))
    }

    pub fn is_function(self) -> bool {
        self.kind() == LLVMFunctionTypeKind
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == LLVMPointerTypeKind
    }

    pub fn vector_length(self) -> Option<u32> {
        (self.kind() == LLVMVectorTypeKind).then(|| llvm!(LLVMGetVectorSize(self.0)))
    }

    /// A vector's element; any other type is its own.
    pub fn scalar(self) -> Self {
        if self.vector_length().is_some() { self.element() } else { self }
    }

    pub fn element(self) -> Self {
        Self(llvm!(LLVMGetElementType(self.0)))
    }

    /// A structure's field, or `None` for any other type.
    pub fn field(self, index: u32) -> Option<Self> {
        (self.kind() == LLVMStructTypeKind).then(|| Self(llvm!(LLVMStructGetTypeAtIndex(self.0, index))))
    }

    /// Such as `struct.float4`. Empty for any type but a named structure.
    pub fn name(self) -> String {
        let start = if self.is_struct() { llvm!(LLVMGetStructName(self.0)) } else { std::ptr::null() };
        // SAFETY: LLVM gives null or a terminated string, which lives as long as the type.
        let name = (!start.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(start) });
        name.unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn is_struct(self) -> bool {
        self.kind() == LLVMStructTypeKind
    }

    /// The field of a structure that holds this byte, with its offset.
    pub fn field_at(self, module: Module, offset: u64) -> Option<(Self, u64)> {
        let count = if self.is_struct() { llvm!(LLVMCountStructElementTypes(self.0)) } else { 0 };
        let index = (0..count).rfind(|&index| module.field_offset(self, index) <= offset)?;
        Some((self.field(index)?, module.field_offset(self, index)))
    }

    pub fn is_array(self) -> bool {
        self.kind() == LLVMArrayTypeKind
    }

    pub fn int_bits(self) -> Option<u32> {
        (self.kind() == LLVMIntegerTypeKind).then(|| llvm!(LLVMGetIntTypeWidth(self.0)))
    }

    pub fn float_bits(self) -> Option<u32> {
        [16, 32, 64].into_iter().find(|&bits| self == Self::float(bits))
    }

    /// A pointer's address space.
    pub fn space(self) -> u32 {
        llvm!(LLVMGetPointerAddressSpace(self.0))
    }

    /// An integer constant, in every element if this is a vector.
    pub fn constant(self, value: u64) -> Value {
        match self.vector_length() {
            Some(length) => {
                let elements = vec![self.element().constant(value); length as usize];
                Value(llvm!(LLVMConstVector(value::raw_values(&elements), length)))
            }
            None => {
                let bits = self.int_bits().unwrap_or(64).min(64);
                Value(llvm!(LLVMConstInt(self.0, value & (u64::MAX >> (64 - bits)), 0)))
            }
        }
    }

    /// A float constant.
    pub fn real(self, value: f64) -> Value {
        Value(llvm!(LLVMConstReal(self.0, value)))
    }

    pub fn zero(self) -> Value {
        Value(llvm!(LLVMConstNull(self.0)))
    }

    pub fn all_ones(self) -> Value {
        Value(llvm!(LLVMConstAllOnes(self.0)))
    }

    pub fn undefined(self) -> Value {
        Value(llvm!(LLVMGetUndef(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(llvm!(LLVMGetPoison(self.0)))
    }
}
