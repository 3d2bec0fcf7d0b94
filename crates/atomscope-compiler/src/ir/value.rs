//! What all values share, and what constants and global variables add.

use super::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Value(pub(super) LLVMValueRef);

pub(super) fn raw_values(values: &[Value]) -> *mut LLVMValueRef {
    values.as_ptr().cast_mut().cast()
}

impl Value {
    pub(super) fn nullable(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    pub fn bool(value: bool) -> Self {
        Type::int(1).constant(value.into())
    }

    pub fn u32(value: u32) -> Self {
        Type::int(32).constant(value.into())
    }

    pub fn u64(value: u64) -> Self {
        Type::int(64).constant(value)
    }

    pub fn structure(fields: &[Self]) -> Self {
        Self(llvm!(LLVMConstStructInContext(context(), raw_values(fields), fields.len() as u32, 0)))
    }

    /// A structure with no padding.
    pub fn packed(fields: &[Self]) -> Self {
        Self(llvm!(LLVMConstStructInContext(context(), raw_values(fields), fields.len() as u32, 1)))
    }

    /// A constant pointer, moved by so many bytes.
    pub fn moved_constant(self, bytes: u64) -> Self {
        Self(llvm!(LLVMConstGEP2(Type::int(8).0, self.0, raw_values(&[Self::u64(bytes)]), 1)))
    }

    /// An array of bytes, as they are.
    pub fn bytes(bytes: &[u8]) -> Self {
        Self(llvm!(LLVMConstStringInContext2(context(), bytes.as_ptr().cast(), bytes.len(), 1)))
    }

    pub fn ty(self) -> Type {
        Type(llvm!(LLVMTypeOf(self.0)))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetValueName2(self.0, &mut length));
        borrowed_text(start, length)
    }

    pub fn set_name(self, name: &str) {
        llvm!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    fn is(self, test: unsafe extern "C" fn(LLVMValueRef) -> LLVMValueRef) -> bool {
        !llvm!(test(self.0)).is_null()
    }

    pub fn is_instruction(self) -> bool {
        self.is(LLVMIsAInstruction)
    }

    pub fn is_argument(self) -> bool {
        self.is(LLVMIsAArgument)
    }

    pub fn is_function(self) -> bool {
        self.is(LLVMIsAFunction)
    }

    pub fn is_variable(self) -> bool {
        self.is(LLVMIsAGlobalVariable)
    }

    pub fn is_constant(self) -> bool {
        self.is(LLVMIsAConstant)
    }

    pub fn is_inline_assembly(self) -> bool {
        self.is(LLVMIsAInlineAsm)
    }

    pub fn is_zero(self) -> bool {
        llvm!(LLVMIsNull(self.0)) != 0
    }

    pub fn is_undefined(self) -> bool {
        llvm!(LLVMIsUndef(self.0)) != 0
    }

    /// The value of an integer constant of at most 64 bits, sign-extended.
    pub fn as_int(self) -> Option<i64> {
        let fits = self.is(LLVMIsAConstantInt) && self.ty().int_bits().is_some_and(|bits| bits <= 64);
        fits.then(|| llvm!(LLVMConstIntGetSExtValue(self.0)))
    }

    /// Whether this is a scalar float constant other than NaN.
    pub fn is_number(self) -> bool {
        self.is(LLVMIsAConstantFP) && !llvm!(LLVMConstRealGetDouble(self.0, &mut 0)).is_nan()
    }

    /// The opcode of an instruction or a constant expression.
    pub fn opcode(self) -> Option<Opcode> {
        if self.is_instruction() {
            Some(llvm!(LLVMGetInstructionOpcode(self.0)))
        } else {
            self.is(LLVMIsAConstantExpr).then(|| llvm!(LLVMGetConstOpcode(self.0)))
        }
    }

    pub fn is_op(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn operand(self, index: u32) -> Self {
        Self(llvm!(LLVMGetOperand(self.0, index)))
    }

    /// Empty for functions and variables: what they hold is not part of their address.
    pub fn operands(self) -> Vec<Self> {
        if !self.is(LLVMIsAUser) || self.is(LLVMIsAGlobalValue) {
            return Vec::new();
        }
        (0..llvm!(LLVMGetNumOperands(self.0)) as u32).map(|index| self.operand(index)).collect()
    }

    pub fn set_operand(self, index: u32, operand: Self) {
        llvm!(LLVMSetOperand(self.0, index, operand.0));
    }

    /// Once for each use.
    pub fn users(self) -> Vec<Self> {
        let uses = collect_list(llvm!(LLVMGetFirstUse(self.0)), LLVMGetNextUse);
        uses.into_iter().map(|one| Self(llvm!(LLVMGetUser(one)))).collect()
    }

    pub fn is_used(self) -> bool {
        !llvm!(LLVMGetFirstUse(self.0)).is_null()
    }

    pub fn replace_uses_with(self, other: Self) {
        llvm!(LLVMReplaceAllUsesWith(self.0, other.0));
    }

    /// Of a variable, an `alloca` or a memory access; 0 if a variable states none.
    pub fn alignment(self) -> u32 {
        llvm!(LLVMGetAlignment(self.0))
    }

    pub fn aligned(self, bytes: u32) -> Self {
        llvm!(LLVMSetAlignment(self.0, bytes));
        self
    }

    /// A constant pointer, in the address space of another pointer type.
    pub fn cast_constant(self, to: Type) -> Self {
        let generic = llvm!(LLVMConstPointerCast(self.0, Type::pointer().0));
        Self(llvm!(LLVMConstPointerCast(generic, to.0)))
    }

    /// The text that a pointer to the start of a constant C string holds.
    pub fn pointed_text(self) -> Option<String> {
        self.pointed_bytes().map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The same, as the source has it.
    pub fn pointed_bytes(self) -> Option<Vec<u8>> {
        if self.is_op(Opcode::LLVMAddrSpaceCast) {
            return self.operand(0).pointed_bytes();
        }
        let content = self.is_variable().then(|| self.initializer())??;
        if content.is_zero() {
            return Some(Vec::new());
        }
        content.is(LLVMIsAConstantDataArray).then(|| {
            let mut length = 0;
            let start = llvm!(LLVMGetAsString(content.0, &mut length));
            let bytes: &[u8] = llvm!(std::slice::from_raw_parts(start.cast(), length));
            bytes[..bytes.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1)].to_vec()
        })
    }
}

/// Functions and global variables.
impl Value {
    pub fn is_declaration(self) -> bool {
        llvm!(LLVMIsDeclaration(self.0)) != 0
    }

    /// A function's signature, or the type that a variable holds.
    pub fn content_type(self) -> Type {
        Type(llvm!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn linkage(self) -> Linkage {
        llvm!(LLVMGetLinkage(self.0))
    }

    /// Also drops whatever else limits or merges the symbol.
    pub fn set_linkage(self, linkage: Linkage) {
        llvm!(LLVMSetVisibility(self.0, llvm_sys::LLVMVisibility::LLVMDefaultVisibility));
        llvm!(llvm_sys::comdat::LLVMSetComdat(self.0, std::ptr::null_mut()));
        llvm!(LLVMSetLinkage(self.0, linkage));
    }

    /// Makes the symbol visible to the runtime, at an address of its own.
    pub fn export(self) {
        self.set_linkage(Linkage::LLVMExternalLinkage);
        llvm!(LLVMSetUnnamedAddress(self.0, llvm_sys::LLVMUnnamedAddr::LLVMNoUnnamedAddr));
    }

    pub fn initializer(self) -> Option<Self> {
        Self::nullable(llvm!(LLVMGetInitializer(self.0)))
    }

    pub fn set_initializer(self, content: Self) {
        llvm!(LLVMSetInitializer(self.0, content.0));
    }

    pub fn is_read_only(self) -> bool {
        llvm!(LLVMIsGlobalConstant(self.0)) != 0
    }

    pub fn set_read_only(self, read_only: bool) {
        llvm!(LLVMSetGlobalConstant(self.0, read_only.into()));
    }

    pub fn is_externally_initialized(self) -> bool {
        llvm!(LLVMIsExternallyInitialized(self.0)) != 0
    }

    pub fn set_externally_initialized(self) {
        llvm!(LLVMSetExternallyInitialized(self.0, 1));
    }

    pub fn set_thread_local(self) {
        llvm!(LLVMSetThreadLocal(self.0, 1));
    }
}
