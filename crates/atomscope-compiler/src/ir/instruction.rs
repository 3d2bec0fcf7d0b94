use llvm_sys::debuginfo::*;

use super::*;

/// One step of an instruction's chain of inlined calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub path: String,
    pub line: u32,
    pub column: u32,
}

fn path_of(scope: LLVMMetadataRef) -> String {
    let file = llvm!(LLVMDIScopeGetFile(scope));
    if file.is_null() {
        return String::new();
    }
    let mut length = 0;
    let start = llvm!(LLVMDIFileGetFilename(file, &mut length));
    let name = borrowed_text(start, length as usize);
    let start = llvm!(LLVMDIFileGetDirectory(file, &mut length));
    let directory = borrowed_text(start, length as usize);
    // Only `cc` records a directory. A name such as `<atomscope>` lies in none.
    if !directory.starts_with('/') || name.starts_with(['<', '/']) {
        return name;
    }
    atomscope_image::paths::tidy(&std::path::Path::new(&directory).join(name)).display().to_string()
}

impl Value {
    pub fn block(self) -> Block {
        Block(llvm!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next_instruction(self) -> Option<Self> {
        Self::nullable(llvm!(LLVMGetNextInstruction(self.0)))
    }

    pub fn previous_instruction(self) -> Option<Self> {
        Self::nullable(llvm!(LLVMGetPreviousInstruction(self.0)))
    }

    pub fn erase(self) {
        llvm!(LLVMInstructionEraseFromParent(self.0));
    }

    pub fn move_before(self, other: Self) {
        llvm!(LLVMInstructionRemoveFromParent(self.0));
        llvm!(LLVMInsertIntoBuilder(Builder::before(other).0, self.0));
    }

    /// Erases this instruction, giving its users `replacement`.
    pub fn replace_with(self, replacement: Self) {
        if self.is_used() {
            self.replace_uses_with(replacement);
        }
        self.erase();
    }

    /// What a call calls: a function, inline assembly or any pointer. `None` if this is no call.
    pub fn callee(self) -> Option<Self> {
        (self.is_instruction() && self.is_op(Opcode::LLVMCall))
            .then(|| Self(llvm!(LLVMGetCalledValue(self.0))))
    }

    /// The name of the function called directly.
    pub fn callee_name(self) -> Option<String> {
        self.callee().filter(|callee| callee.is_function()).map(Self::name)
    }

    pub fn calls(self, prefix: &str) -> bool {
        self.callee_name().is_some_and(|name| name.starts_with(prefix))
    }

    pub fn arguments(self) -> Vec<Self> {
        (0..llvm!(LLVMGetNumArgOperands(self.0))).map(|index| self.operand(index)).collect()
    }

    pub fn prefer_tail_call(self) {
        llvm!(LLVMSetTailCall(self.0, 1));
    }

    pub fn assembly_text(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetInlineAsmAsmString(self.0, &mut length));
        borrowed_text(start, length)
    }

    /// Whether a call is of assembly that only keeps the compiler from moving accesses.
    pub fn is_compiler_barrier(self) -> bool {
        let is_empty = |callee: Self| callee.is_inline_assembly() && callee.assembly_text().trim().is_empty();
        self.callee().is_some_and(is_empty) && self.ty() == Type::void() && self.arguments().is_empty()
    }

    pub fn assembly_constraints(self) -> String {
        let mut length = 0;
        let start = llvm!(LLVMGetInlineAsmConstraintString(self.0, &mut length));
        borrowed_text(start, length)
    }

    pub fn set_volatile(self, volatile: bool) {
        llvm!(LLVMSetVolatile(self.0, volatile.into()));
    }

    pub fn is_volatile(self) -> bool {
        llvm!(LLVMGetVolatile(self.0)) != 0
    }

    pub fn ordering(self) -> Ordering {
        llvm!(LLVMGetOrdering(self.0))
    }

    pub fn ordered(self, ordering: Ordering) -> Self {
        llvm!(LLVMSetOrdering(self.0, ordering));
        self
    }

    /// A `cmpxchg`'s orderings on success and on failure.
    pub fn exchange_orderings(self) -> (Ordering, Ordering) {
        llvm!((LLVMGetCmpXchgSuccessOrdering(self.0), LLVMGetCmpXchgFailureOrdering(self.0)))
    }

    pub fn is_weak(self) -> bool {
        llvm!(LLVMGetWeak(self.0)) != 0
    }

    pub fn is_single_thread(self) -> bool {
        llvm!(LLVMIsAtomicSingleThread(self.0)) != 0
    }

    /// Whether a float operation may be fused with another.
    pub fn may_contract(self) -> bool {
        llvm!(LLVMGetFastMathFlags(self.0)) & llvm_sys::LLVMFastMathAllowContract != 0
    }

    pub fn allow_contraction(self) {
        llvm!(LLVMSetFastMathFlags(self.0, llvm_sys::LLVMFastMathAllowContract));
    }

    /// The indices of an `extractvalue` or `insertvalue`.
    pub fn field_path(self) -> Vec<u32> {
        llvm!(std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize)).to_vec()
    }

    pub fn int_test(self) -> IntTest {
        llvm!(LLVMGetICmpPredicate(self.0))
    }

    pub fn float_test(self) -> FloatTest {
        llvm!(LLVMGetFCmpPredicate(self.0))
    }

    /// Whether two instructions would give the same for the same operands.
    pub fn is_same_operation(self, other: Self) -> bool {
        let shape = |each: Self| (each.opcode(), each.ty(), each.operands().len());
        shape(self) == shape(other)
            && match self.opcode() {
                Some(Opcode::LLVMGetElementPtr) => self.indexed_type() == other.indexed_type(),
                Some(Opcode::LLVMICmp) => self.int_test() == other.int_test(),
                Some(Opcode::LLVMFCmp) => self.float_test() == other.float_test(),
                Some(Opcode::LLVMExtractValue | Opcode::LLVMInsertValue) => {
                    self.field_path() == other.field_path()
                }
                Some(Opcode::LLVMShuffleVector) => self.shuffled_elements() == other.shuffled_elements(),
                _ => true,
            }
    }

    pub fn rmw_op(self) -> RmwOp {
        llvm!(LLVMGetAtomicRMWBinOp(self.0))
    }

    pub fn allocated_type(self) -> Type {
        Type(llvm!(LLVMGetAllocatedType(self.0)))
    }

    /// The type that a `getelementptr` indexes.
    pub fn indexed_type(self) -> Type {
        Type(llvm!(LLVMGetGEPSourceElementType(self.0)))
    }

    /// Lets a `getelementptr` leave its object without becoming poison.
    pub fn allow_out_of_bounds(self) {
        llvm!(LLVMGEPSetNoWrapFlags(self.0, 0));
    }

    /// The path to the field that an `extractvalue` or `insertvalue` names.
    pub fn field_indices(self) -> Vec<u32> {
        llvm!(std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize)).to_vec()
    }

    /// For each element of a `shufflevector`, the one that it takes of both operands' elements.
    pub fn shuffled_elements(self) -> Vec<Option<u32>> {
        let element = |index| u32::try_from(llvm!(LLVMGetMaskValue(self.0, index))).ok();
        (0..llvm!(LLVMGetNumMaskElements(self.0))).map(element).collect()
    }

    pub fn add_incoming(self, value: Self, from: Block) {
        llvm!(LLVMAddIncoming(self.0, &mut { value.0 }, &mut { from.0 }, 1));
    }

    pub fn incoming(self) -> Vec<(Self, Block)> {
        let pair = |index| {
            llvm!((Self(LLVMGetIncomingValue(self.0, index)), Block(LLVMGetIncomingBlock(self.0, index))))
        };
        (0..llvm!(LLVMCountIncoming(self.0))).map(pair).collect()
    }

    /// What a conditional branch or a switch tests.
    pub fn condition(self) -> Option<Self> {
        match self.opcode()? {
            Opcode::LLVMSwitch => Some(self.operand(0)),
            Opcode::LLVMBr if llvm!(LLVMIsConditional(self.0)) != 0 => {
                Some(Self(llvm!(LLVMGetCondition(self.0))))
            }
            _ => None,
        }
    }

    /// Of a conditional branch.
    pub fn set_condition(self, condition: Self) {
        llvm!(LLVMSetCondition(self.0, condition.0));
    }

    /// The constant that leads to each of a switch's successors but the first, which is its default.
    pub fn switch_cases(self) -> Vec<Self> {
        (1..llvm!(LLVMGetNumSuccessors(self.0)))
            .map(|index| Self(llvm!(LLVMGetSwitchCaseValue(self.0, index))))
            .collect()
    }

    /// Marks a load of memory that does not change while the function runs.
    pub fn invariant(self) -> Self {
        self.mark("invariant.load")
    }

    /// Attaches an empty metadata node of this kind to an instruction.
    pub fn mark(self, name: &str) -> Self {
        let kind = super::metadata::kind_number(name);
        let empty =
            llvm!(LLVMMetadataAsValue(context(), LLVMMDNodeInContext2(context(), std::ptr::null_mut(), 0)));
        llvm!(LLVMSetMetadata(self.0, kind, empty));
        self
    }

    pub fn is_marked(self, name: &str) -> bool {
        let kind = super::metadata::kind_number(name);
        !llvm!(LLVMGetMetadata(self.0, kind)).is_null()
    }

    /// Gives an instruction the other's place in the source.
    pub fn located_at(self, other: Self) -> Self {
        llvm!(LLVMInstructionSetDebugLoc(self.0, LLVMInstructionGetDebugLoc(other.0)));
        self
    }

    /// Where an instruction comes from, innermost first; for a function, where it is defined.
    pub fn frames(self) -> Vec<Frame> {
        if self.is_function() {
            let subprogram = llvm!(LLVMGetSubprogram(self.0));
            let frame = || Frame {
                path: path_of(subprogram),
                line: llvm!(LLVMDISubprogramGetLine(subprogram)),
                column: 1,
            };
            return (!subprogram.is_null()).then(frame).into_iter().collect();
        }
        let locations = collect_list(llvm!(LLVMInstructionGetDebugLoc(self.0)), LLVMDILocationGetInlinedAt);
        let frame = |location| Frame {
            path: path_of(llvm!(LLVMDILocationGetScope(location))),
            line: llvm!(LLVMDILocationGetLine(location)),
            column: llvm!(LLVMDILocationGetColumn(location)),
        };
        locations.into_iter().map(frame).collect()
    }
}
