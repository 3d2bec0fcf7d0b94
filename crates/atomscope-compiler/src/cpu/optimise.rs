//! Chooses how hard LLVM works on each function. Several of its passes take time that grows with the square of a
//! function's size, so a very large one gets only those that do not.

use std::collections::HashMap;

use super::coroutine::CUT;
use super::narrow_indices;
use crate::Error;
use crate::analysis::loops::Loops;
use crate::ir::{Builder, Machine, Module, Opcode, Value, Vectorisers, Wrapping};

/// All sizes count instructions.
struct Effort {
    largest_function: usize,
    /// See [`longest_run`].
    longest_run: usize,
    /// For all the functions that get the pipeline. The smallest are served first.
    budget: usize,
}

const UNCHECKED: Effort = Effort { largest_function: 40_000, longest_run: 8000, budget: usize::MAX };
/// Checked code is ten times as long as its source, and spends most of its time in the hooks.
const CHECKED: Effort = Effort { largest_function: 30_000, longest_run: usize::MAX, budget: 200_000 };

/// LLVM's `default<O3>`, in three parts. [`narrow_indices`] has to come between the first two.
const BEFORE_VECTORISING: &str = "thinlto-pre-link<O3>,rpo-function-attrs,recompute-globalsaa,\
    function(float2int,lower-constant-intrinsics,loop(loop-rotate,loop-deletion))";
const VECTORISE_LOOPS: &str = "inject-tli-mappings,loop-vectorize,drop-unnecessary-assumes,infer-alignment,loop-load-elim,\
    instcombine<no-verify-fixpoint>,simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-arithmetic;switch-to-lookup;\
    no-keep-loops;hoist-common-insts;sink-common-insts>";
const AFTER_VECTORISING: &str = "vector-combine,instcombine<no-verify-fixpoint>,loop-unroll<O3>,sroa<preserve-cfg>,infer-alignment,\
    instcombine<no-verify-fixpoint>,loop-mssa(licm<allowspeculation>),alignment-from-assumptions,loop-sink,instsimplify,div-rem-pairs,\
    tailcallelim,simplifycfg<switch-range-to-icmp;switch-to-arithmetic;speculate-unpredictables>,lcssa";

const LIGHT_PASSES: &str = "sroa,early-cse,simplifycfg,instsimplify,adce";

/// The vectoriser of straight code weighs each instruction of a block against many others.
const LONGEST_VECTORISED_BLOCK: usize = 2000;

pub fn run(machine: &Machine, module: Module, checked: bool) -> Result<(), Error> {
    let effort = if checked { CHECKED } else { UNCHECKED };
    if !too_large(module, &effort).is_empty() {
        // A sweep is still apart from its entry point.
        module.run_passes("always-inline")?;
        for function in too_large(module, &effort) {
            optimise_lightly(machine, function)?;
        }
    }
    let mut blocks = module.defined_functions().into_iter().flat_map(Value::blocks);
    let has_long_block = blocks.any(|block| block.instructions().len() > LONGEST_VECTORISED_BLOCK);
    if checked {
        let vectorisers = if has_long_block { Vectorisers::Loops } else { Vectorisers::All };
        return machine.optimise(module, "default<O1>,function(lcssa)", vectorisers, Wrapping::Proved);
    }
    machine.optimise(module, BEFORE_VECTORISING, Vectorisers::Loops, Wrapping::Proved)?;
    module
        .defined_functions()
        .into_iter()
        .filter(|each| !each.has_attribute("optnone"))
        .for_each(narrow_indices::hide);
    let straight = if has_long_block { "" } else { "slp-vectorizer," };
    let rest = format!("function({VECTORISE_LOOPS},{straight}{AFTER_VECTORISING}),globaldce,constmerge");
    machine.optimise(module, &rest, Vectorisers::All, Wrapping::Tested)
}

fn optimise_lightly(machine: &Machine, function: Value) -> Result<(), Error> {
    // To simplify a `freeze`, LLVM searches every block that dominates it. It leaves a call alone.
    let mut stand_ins = HashMap::new();
    for freeze in function.instructions().into_iter().filter(|each| each.is_op(Opcode::LLVMFreeze)) {
        let ty = freeze.ty();
        let stand_in = *stand_ins.entry(ty).or_insert_with(|| {
            let declared = function.module().add_function("cpu.freeze", ty.function(&[ty]));
            // With no argument, `memory` means that it touches none.
            ["memory", "nounwind", "willreturn"].into_iter().for_each(|name| declared.add_attribute(name));
            declared
        });
        freeze.replace_with(Builder::before(freeze).call(ty, stand_in, &[freeze.operand(0)]));
    }
    machine.optimise_function(function, LIGHT_PASSES)?;
    for call in stand_ins.into_values().flat_map(Value::call_sites) {
        call.replace_with(Builder::before(call).freeze(call.operand(0)));
    }
    // The pipeline then passes it over, and the code generator selects instructions quickly.
    ["noinline", "optnone"].into_iter().for_each(|name| function.add_attribute(name));
    Ok(())
}

/// The size of the function's largest block, or of what the loop vectoriser could make one.
fn longest_run(function: Value) -> usize {
    let loops = Loops::new(function);
    let bodies = loops.innermost().filter(|each| !each.instructions().any(|it| it.calls(CUT)));
    let blocks = function.blocks().into_iter().map(|block| block.instructions().len());
    bodies.map(|each| each.instructions().count()).chain(blocks).max().unwrap_or_default()
}

fn too_large(module: Module, effort: &Effort) -> Vec<Value> {
    let sized = module.defined_functions().into_iter().map(|each| (each.instructions().len(), each));
    let (mut functions, mut spent) = (sized.collect::<Vec<_>>(), 0);
    functions.sort_by_key(|&(size, _)| size);
    functions.retain(|&(size, function)| {
        spent += size;
        size > effort.largest_function
            || spent > effort.budget
            || size > effort.longest_run && longest_run(function) > effort.longest_run
    });
    functions.into_iter().map(|(_, function)| function).collect()
}
