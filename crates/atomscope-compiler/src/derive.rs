//! From an image to one back end's code, refusing by name the kernels that it cannot run.

use std::collections::HashMap;

use atomscope_image::{Code, CodeKind, Image, Language, Manifest, VariableKind, abi};

use crate::analysis::calls::{CallGraph, variables_in};
use crate::form::{COPY_STEP, IS_NATIVE, Marker};
use crate::from_ptx::inline::lacked_instruction;
use crate::ir::{Builder, Module, Opcode, Value, address_space};
use crate::sites::{Sites, describe};
use crate::{Error, ascend, atomic_flags, cpu, deterministic, lockstep, names, ptx, unwritten};

/// The C library functions that every back end provides.
const PROVIDED_FUNCTIONS: [&str; 3] = ["vprintf", "malloc", "free"];

const RELOCATABLE_HINT: &str = " (`--rdc`, or `cc -rdc=true`, links the device code of all files)";

/// An image's module, holding only what the back end can compile.
pub struct Unit<'a> {
    pub manifest: &'a Manifest,
    pub module: Module,
    /// In the manifest's order, each a function or the reason for refusing it.
    pub kernels: Vec<Result<Value, String>>,
    pub sites: Sites,
}

pub fn derive(image: &Image, kind: CodeKind) -> Result<Code, Error> {
    let mut module = Module::parse(&image.bitcode)?;
    crate::shared_tables::make_private(module);
    choose_assembly(module, kind == CodeKind::Ptx)?;
    if !matches!(kind, CodeKind::Checked(_)) {
        unwritten::remove_marks(module)?;
    }
    let is_ascend = image.manifest.language == Language::Ascend;
    let lowered = is_ascend.then(|| ascend::lower(module, &image.manifest, kind)).transpose()?;
    let lowered = lowered.or_else(|| atomic_flags::settle_flavors(module, &image.manifest));
    let manifest = lowered.as_ref().unwrap_or(&image.manifest);
    if kind == CodeKind::Ptx {
        module = ptx::adjust_address_spaces(module, manifest.language)?;
    }
    if !matches!(kind, CodeKind::Checked(_)) {
        drop_copy_steps(module)?;
    }
    crate::dependent_launch::lower(module, manifest.target, kind);
    let kernels = refuse(module, manifest, kind)?;
    let mut unit = Unit {
        manifest,
        module,
        kernels,
        sites: Sites { files: manifest.files.clone(), sites: manifest.sites.clone() },
    };
    lockstep::run(&mut unit, kind);
    let twins = deterministic::add_twins(&mut unit, kind);
    let unit = Unit { manifest: twins.as_ref().map_or(manifest, |twins| &twins.manifest), ..unit };
    let mut code = match kind {
        CodeKind::Cpu(level) | CodeKind::Checked(level) => cpu::compile(unit, kind, level),
        CodeKind::Ptx => ptx::compile(unit),
    }?;
    twins.into_iter().for_each(|twins| twins.describe_in(&mut code));
    Ok(code)
}

/// Keeps one side of each branch on [`IS_NATIVE`].
fn choose_assembly(module: Module, is_native: bool) -> Result<(), Error> {
    let tests = module.calls_of(IS_NATIVE);
    for &test in &tests {
        for branch in test.users() {
            Builder::before(branch).jump(branch.block().successors()[usize::from(!is_native)]);
            branch.erase();
        }
        test.erase();
    }
    if tests.is_empty() { Ok(()) } else { module.run_passes("function(unreachableblockelim,dce)") }
}

fn drop_copy_steps(module: Module) -> Result<(), Error> {
    let steps = module.calls_of(COPY_STEP);
    steps.iter().for_each(|step| step.replace_with(step.operand(2)));
    // Their digests would seem to let addresses escape.
    if steps.is_empty() { Ok(()) } else { module.run_passes("function(adce)") }
}

impl Unit<'_> {
    /// Gives the manifest's variables the names that the runtime looks for.
    pub fn export_variables(&self, wanted: impl Fn(VariableKind) -> bool) -> Vec<Value> {
        let listed = self.manifest.variables.iter().enumerate().filter(|(_, variable)| wanted(variable.kind));
        let found: Vec<(usize, Value)> = listed
            .filter_map(|(index, variable)| Some((index, self.module.variable(&variable.symbol)?)))
            .collect();
        // The user's own names may be among the new ones.
        found.iter().for_each(|(_, variable)| variable.set_name(""));
        for &(index, variable) in &found {
            variable.set_name(&abi::variable_symbol(index));
            variable.export();
        }
        found.into_iter().map(|(_, variable)| variable).collect()
    }
}

fn refuse(module: Module, manifest: &Manifest, kind: CodeKind) -> Result<Vec<Result<Value, String>>, Error> {
    let graph = CallGraph::new(module);
    let first_lack = |function: Value| {
        let lack = function.instructions().into_iter().find_map(|each| Some((each, lack(each, kind)?)))?;
        Some((function, format!("{}: {}", describe(lack.0), lack.1)))
    };
    let lacks: HashMap<Value, String> =
        module.defined_functions().into_iter().filter_map(first_lack).collect();
    let mut kernels = Vec::new();
    for kernel in &manifest.kernels {
        let function = module.function(&kernel.symbol);
        let function =
            function.ok_or_else(|| Error::Internal(format!("the image lacks {}", kernel.symbol)))?;
        let lack = graph.reachable(function).iter().find_map(|reached| lacks.get(reached));
        kernels.push(lack.cloned().map_or(Ok(function), Err));
    }
    // No kernel that remains can reach these, so they only have to compile.
    for &function in lacks.keys() {
        let unused = module.add_function("", function.content_type());
        function.replace_uses_with(unused);
        Builder::at_end(unused.append_block()).unreachable();
        unused.set_linkage(crate::ir::Linkage::LLVMInternalLinkage);
        function.delete();
    }
    for kernel in manifest.kernels.iter().zip(&kernels).filter(|(_, outcome)| outcome.is_err()) {
        module.function(&kernel.0.symbol).into_iter().for_each(Value::delete);
    }
    module.functions().into_iter().filter(|&function| is_undefined(function)).for_each(Value::delete);
    Ok(kernels)
}

fn is_undefined(function: Value) -> bool {
    let name = function.name();
    function.is_declaration()
        && !name.starts_with("llvm.")
        && !name.starts_with("atomscope.")
        && !PROVIDED_FUNCTIONS.contains(&&*name)
}

/// What the back end lacks for an instruction, if anything.
fn lack(instruction: Value, kind: CodeKind) -> Option<String> {
    let mut variables = Vec::new();
    instruction.operands().into_iter().for_each(|operand| variables_in(operand, &mut variables));
    let is_missing =
        |variable: &&Value| variable.is_declaration() && variable.ty().space() != address_space::SHARED;
    if let Some(variable) = variables.iter().find(is_missing) {
        let name = names::variable(&variable.name());
        return Some(format!("the device variable `{name}` is not defined in this file{RELOCATABLE_HINT}"));
    }
    if instruction.is_op(Opcode::LLVMAlloca) && instruction.operand(0).as_int().is_none() {
        return Some("a private array whose size is not constant is not supported".into());
    }
    if kind == CodeKind::Ptx && converts_wide_integer(instruction) {
        return Some("a conversion between a 128-bit integer and a float is not supported on NVIDIA".into());
    }
    if cpu::has_private_map(instruction) {
        return Some("a chip cannot read a tensor map from a thread's own memory: make it a `const __grid_constant__` parameter, or keep it in constant or global memory".into());
    }
    if let Some(Marker::Unsupported(what)) = Marker::of(instruction) {
        return Some(format!(
            "{} is not supported",
            what.pointed_text().unwrap_or_else(|| "this construct".into())
        ));
    }
    let (callee, on_cpu) = (instruction.callee()?, kind != CodeKind::Ptx);
    if callee.is_inline_assembly() {
        let text = callee.assembly_text();
        let first_line = text.lines().map(str::trim).find(|line| line.len() > 1).unwrap_or_default();
        let lacked = lacked_instruction(instruction).unwrap_or_else(|| first_line.into());
        (on_cpu && !instruction.is_compiler_barrier())
            .then(|| format!("inline assembly (`{lacked}`) is not supported on the CPU"))
    } else if !callee.is_function() {
        None
    } else if !on_cpu && crate::matrix::warpgroup::is_product(callee) {
        Some("`wgmma` is supported only on the CPU".into())
    } else if is_undefined(callee) {
        let name = names::readable(&callee.name());
        Some(format!(
            "the device function `{name}` is neither provided by atomscope nor defined in this file{RELOCATABLE_HINT}"
        ))
    } else {
        let name = callee.name();
        (on_cpu && name.starts_with("llvm.nvvm."))
            .then(|| format!("the NVIDIA builtin `{name}` is not supported on the CPU"))
    }
}

fn converts_wide_integer(instruction: Value) -> bool {
    use Opcode::*;
    matches!(instruction.opcode(), Some(LLVMFPToSI | LLVMFPToUI | LLVMSIToFP | LLVMUIToFP))
        && [instruction, instruction.operand(0)].iter().any(|value| value.ty().int_bits() > Some(64))
}
