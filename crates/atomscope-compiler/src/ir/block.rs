use super::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Block(pub(super) LLVMBasicBlockRef);

impl Block {
    pub fn function(self) -> Value {
        Value(llvm!(LLVMGetBasicBlockParent(self.0)))
    }

    pub fn name(self) -> String {
        Value(llvm!(LLVMBasicBlockAsValue(self.0))).name()
    }

    pub fn instructions(self) -> Vec<Value> {
        collect_list(llvm!(LLVMGetFirstInstruction(self.0)), LLVMGetNextInstruction)
            .into_iter()
            .map(Value)
            .collect()
    }

    pub fn phis(self) -> impl Iterator<Item = Value> {
        self.instructions().into_iter().filter(|each| each.is_op(Opcode::LLVMPHI))
    }

    pub fn first_instruction(self) -> Value {
        Value(llvm!(LLVMGetFirstInstruction(self.0)))
    }

    pub fn terminator(self) -> Value {
        Value(llvm!(LLVMGetBasicBlockTerminator(self.0)))
    }

    /// For a conditional branch, the true side comes first.
    pub fn successors(self) -> Vec<Self> {
        let terminator = self.terminator().0;
        (0..llvm!(LLVMGetNumSuccessors(terminator)))
            .map(|index| Self(llvm!(LLVMGetSuccessor(terminator, index))))
            .collect()
    }

    /// As the default of a `switch` that has a case for every value is.
    pub fn is_never_reached(self) -> bool {
        self.first_instruction().is_op(Opcode::LLVMUnreachable)
    }

    /// The terminator that leads here, if there is only one edge.
    pub fn only_way_in(self) -> Option<Value> {
        <[Value; 1]>::try_from(self.as_value().users()).ok().map(|[terminator]| terminator)
    }

    /// A new, empty block placed before this one.
    pub(super) fn insert_before(self) -> Self {
        Self(llvm!(LLVMInsertBasicBlockInContext(context(), self.0, UNNAMED)))
    }

    /// Moves whatever precedes `instruction` to a new block, which takes over the predecessors and
    /// has no terminator yet. The old block keeps the rest, so its successors' phis stay right.
    pub fn split_before(instruction: Value) -> Self {
        let tail = instruction.block();
        let head = tail.insert_before();
        let move_to_end = |block: Self, moved: Value| {
            let name = c_string(&moved.name());
            llvm!(LLVMInsertIntoBuilderWithName(Builder::at_end(block).0, moved.0, name.as_ptr()));
        };
        // With its terminator in place, replacing a block would also rewrite those phis.
        let terminator = tail.terminator();
        llvm!(LLVMInstructionRemoveFromParent(terminator.0));
        llvm!(LLVMReplaceAllUsesWith(LLVMBasicBlockAsValue(tail.0), LLVMBasicBlockAsValue(head.0)));
        move_to_end(tail, terminator);
        while tail.first_instruction() != instruction {
            let moved = tail.first_instruction();
            llvm!(LLVMInstructionRemoveFromParent(moved.0));
            move_to_end(head, moved);
        }
        head
    }
}
