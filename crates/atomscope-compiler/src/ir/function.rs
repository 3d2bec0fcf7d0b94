use llvm_sys::{LLVMAttributeFunctionIndex as WHOLE_FUNCTION, LLVMAttributeIndex, LLVMCallConv};

use super::*;

const KERNEL_CONVENTION: u32 = LLVMCallConv::LLVMPTXKernelCallConv as u32;

/// 0 for a name that LLVM does not know, which is then a string attribute.
fn attribute_kind(name: &str) -> u32 {
    llvm!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

fn attribute(name: &str, number: u64) -> LLVMAttributeRef {
    match attribute_kind(name) {
        0 => text_attribute(name, ""),
        kind => llvm!(LLVMCreateEnumAttribute(context(), kind, number)),
    }
}

fn text_attribute(name: &str, text: &str) -> LLVMAttributeRef {
    let (name_length, text_length) = (name.len() as u32, text.len() as u32);
    llvm!(LLVMCreateStringAttribute(
        context(),
        name.as_ptr().cast(),
        name_length,
        text.as_ptr().cast(),
        text_length
    ))
}

impl Value {
    pub fn blocks(self) -> Vec<Block> {
        collect_list(llvm!(LLVMGetFirstBasicBlock(self.0)), LLVMGetNextBasicBlock)
            .into_iter()
            .map(Block)
            .collect()
    }

    pub fn entry_block(self) -> Block {
        Block(llvm!(LLVMGetEntryBasicBlock(self.0)))
    }

    pub fn append_block(self) -> Block {
        Block(llvm!(LLVMAppendBasicBlockInContext(context(), self.0, UNNAMED)))
    }

    pub fn instructions(self) -> Vec<Self> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    pub fn parameters(self) -> Vec<Self> {
        (0..llvm!(LLVMCountParams(self.0))).map(|index| Self(llvm!(LLVMGetParam(self.0, index)))).collect()
    }

    /// The function that an argument belongs to.
    pub fn argument_owner(self) -> Self {
        Self(llvm!(LLVMGetParamParent(self.0)))
    }

    pub fn module(self) -> Module {
        Module(llvm!(LLVMGetGlobalParent(self.0)))
    }

    /// The direct calls of this function.
    pub fn call_sites(self) -> Vec<Self> {
        self.users().into_iter().filter(|user| user.callee() == Some(self)).collect()
    }

    /// Takes over the body of `other`, which is left a declaration.
    pub fn take_body_of(self, other: Self) {
        for block in other.blocks() {
            llvm!(LLVMRemoveBasicBlockFromParent(block.0));
            llvm!(LLVMAppendExistingBasicBlock(self.0, block.0));
        }
    }

    /// Replaces a kernel that nothing calls by one in which these 64-bit integer parameters are pointers.
    pub fn with_pointer_parameters(self, pointers: &[Self]) -> Self {
        let ty =
            |parameter: &Self| if pointers.contains(parameter) { Type::pointer() } else { parameter.ty() };
        let (old, name) = (self.parameters(), self.name());
        self.set_name("");
        let new =
            self.module().add_function(&name, Type::void().function(&Vec::from_iter(old.iter().map(ty))));
        new.make_kernel();
        new.copy_attributes(WHOLE_FUNCTION, self);
        new.take_body_of(self);
        new.take_lines_of(self);
        for (index, (old, parameter)) in old.into_iter().zip(new.parameters()).enumerate() {
            new.copy_parameter_attributes(index, self);
            parameter.set_name(&old.name());
            old.replace_uses_with(Builder::after_slots(new).reinterpret(parameter, old.ty()));
        }
        self.replace_uses_with(new);
        self.delete();
        new
    }

    /// Deletes a function or variable.
    pub fn delete(self) {
        self.replace_uses_with(self.ty().zero());
        if self.is_function() { llvm!(LLVMDeleteFunction(self.0)) } else { llvm!(LLVMDeleteGlobal(self.0)) }
    }

    pub fn is_kernel(self) -> bool {
        llvm!(LLVMGetFunctionCallConv(self.0)) == KERNEL_CONVENTION
    }

    pub fn make_kernel(self) {
        llvm!(LLVMSetFunctionCallConv(self.0, KERNEL_CONVENTION));
    }

    /// Gives a direct call its callee's calling convention.
    pub(super) fn match_convention(self, callee: Self) {
        llvm!(LLVMSetInstructionCallConv(self.0, LLVMGetFunctionCallConv(callee.0)));
    }

    pub(super) fn find_attribute(self, index: LLVMAttributeIndex, name: &str) -> Option<LLVMAttributeRef> {
        let (text, length) = (name.as_ptr().cast(), name.len() as u32);
        let found = match (attribute_kind(name), self.is_function()) {
            (0, true) => llvm!(LLVMGetStringAttributeAtIndex(self.0, index, text, length)),
            (0, false) => llvm!(LLVMGetCallSiteStringAttribute(self.0, index, text, length)),
            (kind, true) => llvm!(LLVMGetEnumAttributeAtIndex(self.0, index, kind)),
            (kind, false) => llvm!(LLVMGetCallSiteEnumAttribute(self.0, index, kind)),
        };
        (!found.is_null()).then_some(found)
    }

    pub fn has_attribute(self, name: &str) -> bool {
        self.find_attribute(WHOLE_FUNCTION, name).is_some()
    }

    pub fn attribute_text(self, name: &str) -> Option<String> {
        let mut length = 0;
        let start =
            llvm!(LLVMGetStringAttributeValue(self.find_attribute(WHOLE_FUNCTION, name)?, &mut length));
        Some(borrowed_text(start, length as usize))
    }

    /// On a function or a call.
    pub fn add_attribute(self, name: &str) {
        if self.is_function() {
            llvm!(LLVMAddAttributeAtIndex(self.0, WHOLE_FUNCTION, attribute(name, 0)));
        } else {
            llvm!(LLVMAddCallSiteAttribute(self.0, WHOLE_FUNCTION, attribute(name, 0)));
        }
    }

    /// On a function or a call.
    pub fn set_attribute_text(self, name: &str, text: &str) {
        if self.is_function() {
            llvm!(LLVMAddAttributeAtIndex(self.0, WHOLE_FUNCTION, text_attribute(name, text)));
        } else {
            llvm!(LLVMAddCallSiteAttribute(self.0, WHOLE_FUNCTION, text_attribute(name, text)));
        }
    }

    /// From a function or a call.
    pub fn remove_attribute(self, name: &str) {
        self.remove_attribute_at(WHOLE_FUNCTION, name);
    }

    pub fn has_parameter_attribute(self, parameter: usize, name: &str) -> bool {
        self.find_attribute(parameter as u32 + 1, name).is_some()
    }

    pub fn remove_parameter_attribute(self, parameter: usize, name: &str) {
        self.remove_attribute_at(parameter as u32 + 1, name);
    }

    /// From a function or a call.
    pub fn remove_result_attribute(self, name: &str) {
        self.remove_attribute_at(llvm_sys::LLVMAttributeReturnIndex, name);
    }

    fn remove_attribute_at(self, index: LLVMAttributeIndex, name: &str) {
        let (text, length) = (name.as_ptr().cast(), name.len() as u32);
        match (attribute_kind(name), self.is_function()) {
            (0, true) => llvm!(LLVMRemoveStringAttributeAtIndex(self.0, index, text, length)),
            (0, false) => llvm!(LLVMRemoveCallSiteStringAttribute(self.0, index, text, length)),
            (kind, true) => llvm!(LLVMRemoveEnumAttributeAtIndex(self.0, index, kind)),
            (kind, false) => llvm!(LLVMRemoveCallSiteEnumAttribute(self.0, index, kind)),
        }
    }

    pub fn add_parameter_attribute(self, parameter: usize, name: &str, number: u64) {
        llvm!(LLVMAddAttributeAtIndex(self.0, parameter as u32 + 1, attribute(name, number)));
    }

    /// Makes a pointer parameter stand for a value of this type that is passed in memory.
    pub fn pass_by_value(self, parameter: usize, ty: Type, alignment: u32) {
        let by_value = llvm!(LLVMCreateTypeAttribute(context(), attribute_kind("byval"), ty.0));
        llvm!(LLVMAddAttributeAtIndex(self.0, parameter as u32 + 1, by_value));
        self.add_parameter_attribute(parameter, "align", alignment.into());
    }

    /// Gives a parameter the attributes of the same parameter of `other`.
    pub fn copy_parameter_attributes(self, parameter: usize, other: Self) {
        self.copy_attributes(parameter as u32 + 1, other);
    }

    pub(super) fn copy_attributes(self, index: LLVMAttributeIndex, other: Self) {
        let mut attributes =
            vec![std::ptr::null_mut(); llvm!(LLVMGetAttributeCountAtIndex(other.0, index)) as usize];
        llvm!(LLVMGetAttributesAtIndex(other.0, index, attributes.as_mut_ptr()));
        for attribute in attributes {
            llvm!(LLVMAddAttributeAtIndex(self.0, index, attribute));
        }
    }

    /// The alignment that a call promises for a pointer argument.
    pub fn argument_alignment(self, argument: u32) -> u32 {
        self.find_attribute(argument + 1, "align")
            .map_or(1, |found| llvm!(LLVMGetEnumAttributeValue(found)) as u32)
    }

    /// The size of what a parameter refers to, if it is a C++ reference.
    pub fn referred_bytes(self, parameter: u32) -> Option<u64> {
        self.find_attribute(parameter + 1, "dereferenceable")
            .map(|found| llvm!(LLVMGetEnumAttributeValue(found)))
    }

    /// What a load, a store or a call promises of the pointer in this operand.
    pub fn access_alignment(self, operand: u32) -> u32 {
        if self.callee().is_some() { self.argument_alignment(operand) } else { self.alignment() }
    }

    pub fn set_access_alignment(self, operand: u32, bytes: u32) {
        if self.callee().is_some() {
            self.set_argument_alignment(operand, bytes);
        } else {
            self.aligned(bytes);
        }
    }

    pub fn set_argument_alignment(self, argument: u32, bytes: u32) {
        llvm!(LLVMAddCallSiteAttribute(self.0, argument + 1, attribute("align", bytes.into())));
    }

    /// The type and alignment of a parameter that is passed in memory.
    pub fn by_value_parameter(self, parameter: usize) -> Option<(Type, u32)> {
        let index = parameter as u32 + 1;
        let ty = Type(llvm!(LLVMGetTypeAttributeValue(self.find_attribute(index, "byval")?)));
        let alignment =
            self.find_attribute(index, "align").map(|found| llvm!(LLVMGetEnumAttributeValue(found)));
        Some((ty, alignment.map_or(self.module().alignment_of(ty), |bytes| bytes as u32)))
    }
}
