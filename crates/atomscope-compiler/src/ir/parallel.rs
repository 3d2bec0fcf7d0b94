//! Telling the vectoriser that a loop's iterations do not depend on each other.

use std::sync::Once;

use super::*;

/// LLVM takes a loop for parallel only if every access that is left in it has been admitted.
#[derive(Clone, Copy)]
pub struct ParallelAccesses {
    group: LLVMValueRef,
    loop_id: LLVMValueRef,
}

fn attach(instruction: Value, kind: &str, node: LLVMValueRef) {
    let kind = llvm!(LLVMGetMDKindIDInContext(context(), kind.as_ptr().cast(), kind.len() as u32));
    llvm!(LLVMSetMetadata(instruction.0, kind, node));
}

impl ParallelAccesses {
    pub fn new() -> Self {
        // In a parallel loop LLVM records no dependences, and would then regroup strided accesses
        // across one that aliases them in the same iteration.
        static KEEP_ORDER: Once = Once::new();
        KEEP_ORDER.call_once(|| {
            let words = [c"atomscope".as_ptr(), c"-enable-interleaved-mem-accesses=false".as_ptr()];
            llvm!(llvm_sys::support::LLVMParseCommandLineOptions(2, words.as_ptr(), UNNAMED));
        });
        // The C API cannot make distinct nodes, but it can read them.
        const NODES: &str = r#"!nodes = !{!0, !1}
            !0 = distinct !{}
            !1 = distinct !{!1, !2}
            !2 = !{!"llvm.loop.parallel_accesses", !0}"#;
        let holder = Module::parse(NODES.as_bytes()).expect("the text is valid IR");
        let mut nodes = [std::ptr::null_mut(); 2];
        llvm!(LLVMGetNamedMetadataOperands(holder.0, c"nodes".as_ptr(), nodes.as_mut_ptr()));
        Self { group: nodes[0], loop_id: nodes[1] }
    }

    pub fn admit(self, access: Value) -> Value {
        attach(access, "llvm.access.group", self.group);
        access
    }

    pub fn mark_loop(self, back_edge: Value) {
        attach(back_edge, "llvm.loop", self.loop_id);
    }
}
