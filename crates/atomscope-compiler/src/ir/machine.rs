//! LLVM's optimiser and code generators.

use std::ptr::null_mut;
use std::sync::Once;

use atomscope_image::CpuLevel;
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
use llvm_sys::transforms::pass_builder::*;

use super::*;
use crate::Error;

pub struct Machine {
    raw: LLVMTargetMachineRef,
    output: LLVMCodeGenFileType,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vectorisers {
    All,
    /// Not the one for straight code.
    Loops,
}

/// How a loop pass may know that an index does not wrap.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wrapping {
    Proved,
    /// It may also add a test, which LLVM gets wrong unless `cpu/narrow_indices.rs` has run.
    Tested,
}

impl Machine {
    pub fn cpu(level: CpuLevel) -> Result<Self, Error> {
        let (cpu, features) = match level {
            CpuLevel::V2 => ("x86-64-v2", ""),
            CpuLevel::V3 => ("x86-64-v3", "+prfchw"),
        };
        Self::new("x86_64-unknown-linux-gnu", cpu, features, LLVMCodeGenFileType::LLVMObjectFile)
    }

    /// For example, `sm_90` and `+ptx84`.
    pub fn ptx(chip: &str, features: &str) -> Result<Self, Error> {
        Self::new("nvptx64-nvidia-cuda", chip, features, LLVMCodeGenFileType::LLVMAssemblyFile)
    }

    fn new(triple: &str, cpu: &str, features: &str, output: LLVMCodeGenFileType) -> Result<Self, Error> {
        static TARGETS: Once = Once::new();
        TARGETS.call_once(|| {
            llvm!({
                LLVMInitializeX86TargetInfo();
                LLVMInitializeX86Target();
                LLVMInitializeX86TargetMC();
                LLVMInitializeX86AsmPrinter();
                LLVMInitializeX86AsmParser();
                LLVMInitializeNVPTXTargetInfo();
                LLVMInitializeNVPTXTarget();
                LLVMInitializeNVPTXTargetMC();
                LLVMInitializeNVPTXAsmPrinter();
            })
        });
        let (triple, cpu, features) = (c_string(triple), c_string(cpu), c_string(features));
        let (mut target, mut message) = (null_mut(), null_mut());
        if llvm!(LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message)) != 0 {
            return Err(Error::Internal(take_message(message)));
        }
        let raw = llvm!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            cpu.as_ptr(),
            features.as_ptr(),
            LLVMCodeGenOptLevel::LLVMCodeGenLevelDefault,
            LLVMRelocMode::LLVMRelocPIC,
            LLVMCodeModel::LLVMCodeModelDefault,
        ));
        Ok(Self { raw, output })
    }

    /// Gives the module this machine's triple and data layout.
    pub fn adopt(&self, module: Module) {
        let triple = c_string(&take_message(llvm!(LLVMGetTargetMachineTriple(self.raw))));
        llvm!(LLVMSetTarget(module.0, triple.as_ptr()));
        llvm!(LLVMSetModuleDataLayout(module.0, LLVMCreateTargetDataLayout(self.raw)));
    }

    pub fn optimise(
        &self,
        module: Module,
        passes: &str,
        vectorisers: Vectorisers,
        wrapping: Wrapping,
    ) -> Result<(), Error> {
        // LLVM's own limits on the number of tests.
        for (pass, most) in [("vectorize", 16), ("pragma-vectorize", 128), ("loop-load-elimination", 8)] {
            let most = if wrapping == Wrapping::Tested { most } else { 0 };
            set_option(&c_string(&format!("-{pass}-scev-check-threshold={most}")));
        }
        // A named pipeline overrides the pass builder's own setting.
        set_option(if vectorisers == Vectorisers::All {
            c"-vectorize-slp=true"
        } else {
            c"-vectorize-slp=false"
        });
        run_passes(passes, |passes, options| llvm!(LLVMRunPasses(module.0, passes, self.raw, options)))
    }

    pub fn optimise_function(&self, function: Value, passes: &str) -> Result<(), Error> {
        run_passes(passes, |passes, options| {
            llvm!(LLVMRunPassesOnFunction(function.0, passes, self.raw, options))
        })
    }

    /// An object file, or PTX text.
    pub fn emit(&self, module: Module) -> Result<Vec<u8>, Error> {
        let (mut buffer, mut message) = (null_mut(), null_mut());
        match llvm!(LLVMTargetMachineEmitToMemoryBuffer(
            self.raw,
            module.0,
            self.output,
            &mut message,
            &mut buffer
        )) {
            0 => Ok(take_buffer(buffer)),
            _ => Err(Error::Internal(take_message(message))),
        }
    }
}

impl Module {
    /// Runs passes that need no target.
    pub fn run_passes(self, passes: &str) -> Result<(), Error> {
        run_passes(passes, |passes, options| llvm!(LLVMRunPasses(self.0, passes, null_mut(), options)))
    }
}

impl Value {
    /// The same for one function.
    pub fn run_passes(self, passes: &str) -> Result<(), Error> {
        run_passes(passes, |passes, options| {
            llvm!(LLVMRunPassesOnFunction(self.0, passes, null_mut(), options))
        })
    }
}

fn run_passes(
    passes: &str,
    run: impl FnOnce(*const c_char, LLVMPassBuilderOptionsRef) -> llvm_sys::error::LLVMErrorRef,
) -> Result<(), Error> {
    let options = llvm!(LLVMCreatePassBuilderOptions());
    llvm!(LLVMPassBuilderOptionsSetLoopVectorization(options, 1));
    llvm!(LLVMPassBuilderOptionsSetSLPVectorization(options, 1));
    let error = run(c_string(passes).as_ptr(), options);
    llvm!(LLVMDisposePassBuilderOptions(options));
    if error.is_null() {
        return Ok(());
    }
    let message = llvm!(CStr::from_ptr(llvm_sys::error::LLVMGetErrorMessage(error)));
    Err(Error::Internal(message.to_string_lossy().into_owned()))
}
