//! Line tables for code that no clang has compiled.

use llvm_sys::LLVMModuleFlagBehavior;
use llvm_sys::debuginfo::*;

use super::*;

/// One module's table.
pub struct Lines(LLVMDIBuilderRef);

/// A source position for instructions, with the calls that were inlined to get there.
#[derive(Clone, Copy)]
pub struct Position(LLVMMetadataRef);

impl Lines {
    pub fn new(module: Module) -> Self {
        const VERSION: &str = "Debug Info Version";
        let version = llvm!(LLVMValueAsMetadata(Value::u32(LLVMDebugMetadataVersion()).0));
        let on_conflict = LLVMModuleFlagBehavior::LLVMModuleFlagBehaviorWarning;
        llvm!(LLVMAddModuleFlag(module.0, on_conflict, VERSION.as_ptr().cast(), VERSION.len(), version));
        let lines = Self(llvm!(LLVMCreateDIBuilder(module.0)));
        llvm!(LLVMDIBuilderCreateCompileUnit(
            lines.0,
            LLVMDWARFSourceLanguage::LLVMDWARFSourceLanguageC,
            lines.file("<module>"),
            UNNAMED,
            0,
            1,
            UNNAMED,
            0,
            0,
            UNNAMED,
            0,
            LLVMDWARFEmissionKind::LLVMDWARFEmissionKindLineTablesOnly,
            0,
            0,
            0,
            UNNAMED,
            0,
            UNNAMED,
            0,
        ));
        lines
    }

    fn file(&self, path: &str) -> LLVMMetadataRef {
        llvm!(LLVMDIBuilderCreateFile(self.0, path.as_ptr().cast(), path.len(), UNNAMED, 0))
    }

    /// Says where a function is defined, which it needs before its instructions can have positions.
    pub fn define(&self, function: Value, path: &str, line: u32) {
        let (file, name) = (self.file(path), function.name());
        let ty = llvm!(LLVMDIBuilderCreateSubroutineType(self.0, file, std::ptr::null_mut(), 0, 0));
        let (start, length) = (name.as_ptr().cast(), name.len());
        let subprogram = llvm!(LLVMDIBuilderCreateFunction(
            self.0, file, start, length, UNNAMED, 0, file, line, ty, 0, 1, line, 0, 1
        ));
        llvm!(LLVMSetSubprogram(function.0, subprogram));
    }

    pub fn position(&self, function: Value, frame: &Frame, inlined_at: Option<Position>) -> Position {
        let subprogram = llvm!(LLVMGetSubprogram(function.0));
        let scope = llvm!(LLVMDIBuilderCreateLexicalBlockFile(self.0, subprogram, self.file(&frame.path), 0));
        let caller = inlined_at.map_or(std::ptr::null_mut(), |caller| caller.0);
        Position(llvm!(LLVMDIBuilderCreateDebugLocation(context(), frame.line, frame.column, scope, caller)))
    }

    pub fn finish(self) {
        llvm!(LLVMDIBuilderFinalize(self.0));
    }
}

impl Builder {
    /// Gives the instructions that it makes from now on this position.
    pub fn move_to_line(&self, position: Position) {
        llvm!(LLVMSetCurrentDebugLocation2(self.0, position.0));
    }
}

impl Value {
    /// Of an instruction.
    pub fn has_position(self) -> bool {
        !llvm!(LLVMInstructionGetDebugLoc(self.0)).is_null()
    }

    /// Takes over another function's place in the line table, along with its body.
    pub fn take_lines_of(self, other: Self) {
        llvm!(LLVMSetSubprogram(self.0, LLVMGetSubprogram(other.0)));
        llvm!(LLVMSetSubprogram(other.0, std::ptr::null_mut()));
    }
}
