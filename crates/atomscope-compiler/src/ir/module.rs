use std::path::Path;
use std::ptr::null_mut;

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::target::*;

use super::*;
use crate::Error;

/// Modules are never freed: the program ends after one request.
#[derive(Clone, Copy, Debug)]
pub struct Module(pub(super) LLVMModuleRef);

fn buffer(bytes: &[u8]) -> LLVMMemoryBufferRef {
    llvm!(LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), UNNAMED))
}

impl Module {
    pub fn new() -> Self {
        Self(llvm!(LLVMModuleCreateWithNameInContext(UNNAMED, context())))
    }

    /// Reads bitcode or textual IR.
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let (mut module, mut message) = (null_mut(), null_mut());
        match llvm!(llvm_sys::ir_reader::LLVMParseIRInContext2(
            context(),
            buffer(bytes),
            &mut module,
            &mut message
        )) {
            0 => Ok(Self(module)),
            _ => Err(Error::Internal(format!("unreadable IR: {}", take_message(message)))),
        }
    }

    /// Links in whatever this module needs of a bitcode file, reading no other function's body.
    pub fn link_needed(self, library: &Path) -> Result<(), Error> {
        let (mut content, mut module, mut message) = (null_mut(), null_mut(), null_mut());
        let path = c_string(&library.to_string_lossy());
        #[allow(deprecated, reason = "its successor ends the program over a file that it cannot read")]
        let read_lazily = llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext;
        if llvm!(LLVMCreateMemoryBufferWithContentsOfFile(path.as_ptr(), &mut content, &mut message)) != 0
            || llvm!(read_lazily(context(), content, &mut module, &mut message)) != 0
        {
            return Err(Error::Internal(format!(
                "cannot read {}: {}",
                library.display(),
                take_message(message)
            )));
        }
        let library = Self(module);
        for symbol in library.functions().into_iter().chain(library.variables()) {
            if !symbol.is_declaration() && symbol.linkage() == Linkage::LLVMExternalLinkage {
                llvm!(LLVMSetLinkage(symbol.0, Linkage::LLVMLinkOnceODRLinkage));
            }
        }
        self.link(library)
    }

    /// Consumes `other`.
    pub fn link(self, other: Self) -> Result<(), Error> {
        llvm!(LLVMSetTarget(other.0, LLVMGetTarget(self.0)));
        llvm!(LLVMSetDataLayout(other.0, LLVMGetDataLayoutStr(self.0)));
        match llvm!(llvm_sys::linker::LLVMLinkModules2(self.0, other.0)) {
            0 => Ok(()),
            _ => Err(Error::Internal("modules do not link".into())),
        }
    }

    pub fn bitcode(self) -> Vec<u8> {
        take_buffer(llvm!(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.0)))
    }

    pub fn text(self) -> String {
        take_message(llvm!(LLVMPrintModuleToString(self.0)))
    }

    /// Checks the module after a stage of ours. With `ATOMSCOPE_DUMP` naming a directory, also writes it there.
    pub fn verify(self, stage: &str) -> Result<(), Error> {
        if let Some(directory) = std::env::var_os("ATOMSCOPE_DUMP") {
            std::fs::write(Path::new(&directory).join(format!("{stage}.ll")), self.text())?;
        }
        let mut message = null_mut();
        let broken =
            llvm!(LLVMVerifyModule(self.0, LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut message));
        let message = take_message(message);
        if broken == 0 { Ok(()) } else { Err(Error::Internal(format!("invalid IR at {stage}: {message}"))) }
    }

    pub fn strip_debug_info(self) {
        llvm!(llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.0));
    }

    /// Keeps the file's name, which may be an absolute path, out of what is derived.
    pub fn clear_name(self) {
        llvm!(LLVMSetSourceFileName(self.0, UNNAMED, 0));
        llvm!(LLVMSetModuleIdentifier(self.0, UNNAMED, 0));
    }

    pub fn functions(self) -> Vec<Value> {
        collect_list(llvm!(LLVMGetFirstFunction(self.0)), LLVMGetNextFunction)
            .into_iter()
            .map(Value)
            .collect()
    }

    pub fn defined_functions(self) -> Vec<Value> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn variables(self) -> Vec<Value> {
        collect_list(llvm!(LLVMGetFirstGlobal(self.0)), LLVMGetNextGlobal).into_iter().map(Value).collect()
    }

    pub fn function(self, name: &str) -> Option<Value> {
        Value::nullable(llvm!(LLVMGetNamedFunctionWithLength(self.0, name.as_ptr().cast(), name.len())))
    }

    pub fn variable(self, name: &str) -> Option<Value> {
        Value::nullable(llvm!(LLVMGetNamedGlobalWithLength(self.0, name.as_ptr().cast(), name.len())))
    }

    /// The direct calls of a function, if the module has it.
    pub fn calls_of(self, name: &str) -> Vec<Value> {
        self.function(name).map(Value::call_sites).unwrap_or_default()
    }

    pub fn add_function(self, name: &str, signature: Type) -> Value {
        Value(llvm!(LLVMAddFunction(self.0, c_string(name).as_ptr(), signature.0)))
    }

    pub fn add_variable(self, name: &str, ty: Type, space: u32) -> Value {
        Value(llvm!(LLVMAddGlobalInAddressSpace(self.0, ty.0, c_string(name).as_ptr(), space)))
    }

    pub fn add_private_variable(self, name: &str, content: Value, space: u32) -> Value {
        let variable = self.add_variable(name, content.ty(), space);
        variable.set_initializer(content);
        variable.set_linkage(Linkage::LLVMInternalLinkage);
        variable
    }

    /// The declaration of an intrinsic, such as `llvm.fma`, for its overloaded types.
    pub fn intrinsic(self, name: &str, overloads: &[Type]) -> Value {
        let id = llvm!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert_ne!(id, 0, "LLVM has no {name}");
        Value(llvm!(LLVMGetIntrinsicDeclaration(self.0, id, types::raw_types(overloads), overloads.len())))
    }

    fn layout(self) -> LLVMTargetDataRef {
        llvm!(LLVMGetModuleDataLayout(self.0))
    }

    /// The distance between array elements.
    pub fn size_of(self, ty: Type) -> u64 {
        llvm!(LLVMABISizeOfType(self.layout(), ty.0))
    }

    /// The bytes that a load or store touches.
    pub fn stored_size_of(self, ty: Type) -> u64 {
        llvm!(LLVMStoreSizeOfType(self.layout(), ty.0))
    }

    pub fn alignment_of(self, ty: Type) -> u32 {
        llvm!(LLVMABIAlignmentOfType(self.layout(), ty.0))
    }

    pub fn field_offset(self, structure: Type, field: u32) -> u64 {
        llvm!(LLVMOffsetOfElement(self.layout(), structure.0, field))
    }
}
