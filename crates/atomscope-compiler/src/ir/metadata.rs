use llvm_sys::debuginfo::*;

use super::*;

pub(super) fn kind_number(kind: &str) -> u32 {
    llvm!(LLVMGetMDKindIDInContext(context(), kind.as_ptr().cast(), kind.len() as u32))
}

impl Value {
    /// The strings and constants in a function's metadata node of this kind; none if it has no such node.
    pub fn attached(self, kind: &str) -> Vec<Self> {
        let wanted = kind_number(kind);
        let mut count = 0;
        let entries = llvm!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        let found =
            (0..count as u32).find(|index| llvm!(LLVMValueMetadataEntriesGetKind(entries, *index)) == wanted);
        let node = found.map(|index| {
            llvm!(LLVMMetadataAsValue(context(), LLVMValueMetadataEntriesGetMetadata(entries, index)))
        });
        llvm!(LLVMDisposeValueMetadataEntries(entries));
        let Some(node) = node else { return Vec::new() };
        let mut operands = vec![std::ptr::null_mut(); llvm!(LLVMGetMDNodeNumOperands(node)) as usize];
        llvm!(LLVMGetMDNodeOperands(node, operands.as_mut_ptr()));
        operands.into_iter().map(Self).collect()
    }

    /// Gives an instruction some text of this kind, which its inlined copies keep.
    pub fn set_note(self, kind: &str, text: &str) {
        let mut string = llvm!(LLVMMDStringInContext2(context(), text.as_ptr().cast(), text.len()));
        let node = llvm!(LLVMMetadataAsValue(context(), LLVMMDNodeInContext2(context(), &mut string, 1)));
        llvm!(LLVMSetMetadata(self.0, kind_number(kind), node));
    }

    pub fn note(self, kind: &str) -> Option<String> {
        self.metadata(kind).map(|node| node.operand(0).metadata_text())
    }

    /// An instruction's node of this kind.
    pub fn metadata(self, kind: &str) -> Option<Self> {
        let node = llvm!(LLVMGetMetadata(self.0, kind_number(kind)));
        (!node.is_null()).then_some(Self(node))
    }

    pub fn remove_metadata(self, kind: &str) {
        llvm!(LLVMSetMetadata(self.0, kind_number(kind), std::ptr::null_mut()));
    }

    /// Puts an instruction on line 0, which no report shows.
    pub fn hide_line(self) {
        let location = llvm!(LLVMInstructionGetDebugLoc(self.0));
        if !location.is_null() {
            let scope = llvm!(LLVMDILocationGetScope(location));
            let hidden =
                llvm!(LLVMDIBuilderCreateDebugLocation(context(), 0, 0, scope, std::ptr::null_mut()));
            llvm!(LLVMInstructionSetDebugLoc(self.0, hidden));
        }
    }

    /// Gives an instruction the source location of another.
    pub fn copy_location_from(self, other: Self) {
        llvm!(LLVMInstructionSetDebugLoc(self.0, LLVMInstructionGetDebugLoc(other.0)));
    }

    /// Puts an instruction on its function's first line. A call needs some line to be inlined.
    pub fn put_on_first_line(self) {
        let scope = llvm!(LLVMGetSubprogram(self.block().function().0));
        if !scope.is_null() {
            let line = llvm!(LLVMDISubprogramGetLine(scope));
            let location =
                llvm!(LLVMDIBuilderCreateDebugLocation(context(), line, 1, scope, std::ptr::null_mut()));
            llvm!(LLVMInstructionSetDebugLoc(self.0, location));
        }
    }

    /// Empty if this is not a metadata string.
    pub fn metadata_text(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetMDString(self.0, &mut length));
        borrowed_text(start, length as usize)
    }
}
