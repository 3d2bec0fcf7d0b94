//! Making control flow. The structured forms need a builder that sits before an instruction, and
//! leave it there.

use super::*;

/// A loop whose body [`Builder::loop_from`] is having built.
pub struct Loop {
    back_edge: Value,
    exit: Block,
}

impl Loop {
    /// Tests the condition after all that the body holds so far.
    pub fn break_unless(&self, condition: Value) {
        let (head, rest) = Builder::before(self.back_edge).split();
        head.branch(condition, rest, self.exit);
    }

    pub fn forbid_unrolling(&self) {
        // A loop's node must be distinct. The C API cannot make such a node, but it can read one.
        const NODE: &str = r#"!node = !{!0}
            !0 = distinct !{!0, !1}
            !1 = !{!"llvm.loop.unroll.disable"}"#;
        let holder = Module::parse(NODE.as_bytes()).expect("the text is valid IR");
        let mut node = std::ptr::null_mut();
        llvm!(LLVMGetNamedMetadataOperands(holder.0, c"node".as_ptr(), &mut node));
        parallel::attach(self.back_edge, "llvm.loop", node);
    }
}

impl Builder {
    pub fn jump(&self, to: Block) -> Value {
        Value(llvm!(LLVMBuildBr(self.0, to.0)))
    }

    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) -> Value {
        Value(llvm!(LLVMBuildCondBr(self.0, condition.0, then.0, otherwise.0)))
    }

    pub fn switch(&self, value: Value, cases: &[(u64, Block)], otherwise: Block) {
        let switch = llvm!(LLVMBuildSwitch(self.0, value.0, otherwise.0, cases.len() as u32));
        for &(case, block) in cases {
            llvm!(LLVMAddCase(switch, value.ty().constant(case).0, block.0));
        }
    }

    pub fn return_void(&self) -> Value {
        Value(llvm!(LLVMBuildRetVoid(self.0)))
    }

    pub fn return_value(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildRet(self.0, value.0)))
    }

    pub fn unreachable(&self) {
        llvm!(LLVMBuildUnreachable(self.0));
    }

    pub fn phi(&self, ty: Type) -> Value {
        Value(llvm!(LLVMBuildPhi(self.0, ty.0, UNNAMED)))
    }

    /// Ends the block here. Returns a builder for its terminator, and the block that holds the rest.
    pub fn split(&self) -> (Self, Block) {
        let anchor = self.1.expect("control flow is inserted before an instruction");
        (Self::at_end(Block::split_before(anchor)), anchor.block())
    }

    /// A block that goes on to `rest`, and its jump, which stays last however the block is split.
    fn arm(rest: Block) -> (Block, Value) {
        let block = rest.insert_before();
        (block, Self::at_end(block).jump(rest))
    }

    pub fn when(&self, condition: Value, then: impl FnOnce(&Self)) {
        let (head, rest) = self.split();
        let (block, jump) = Self::arm(rest);
        head.branch(condition, block, rest);
        then(&Self::before(jump));
    }

    pub fn if_else(&self, condition: Value, then: impl FnOnce(&Self), otherwise: impl FnOnce(&Self)) {
        let (head, rest) = self.split();
        let ((then_block, then_jump), (else_block, else_jump)) = (Self::arm(rest), Self::arm(rest));
        head.branch(condition, then_block, else_block);
        then(&Self::before(then_jump));
        otherwise(&Self::before(else_jump));
    }

    pub fn choose(
        &self,
        condition: Value,
        then: impl FnOnce(&Self) -> Value,
        otherwise: impl FnOnce(&Self) -> Value,
    ) -> Value {
        let (head, rest) = self.split();
        let ((then_block, then_jump), (else_block, else_jump)) = (Self::arm(rest), Self::arm(rest));
        head.branch(condition, then_block, else_block);
        let (then_value, else_value) = (then(&Self::before(then_jump)), otherwise(&Self::before(else_jump)));
        let merged = self.phi(then_value.ty());
        merged.add_incoming(then_value, then_jump.block());
        merged.add_incoming(else_value, else_jump.block());
        merged
    }

    /// A do-while loop. The body takes the state and returns the next state and whether to go round
    /// again. The result is the last state.
    pub fn repeat(&self, first: Value, body: impl FnOnce(&Self, Value) -> (Value, Value)) -> Value {
        let (head, rest) = self.split();
        let top = rest.insert_before();
        head.jump(top);
        let builder = Self::at_end(top);
        let state = builder.phi(first.ty());
        state.add_incoming(first, head.block());
        let branch = builder.branch(Value::bool(false), top, rest);
        let (next, again) = body(&Self::before(branch), state);
        llvm!(LLVMSetCondition(branch.0, again.0));
        state.add_incoming(next, branch.block());
        next
    }

    /// A loop that ends only where its body calls [`Loop::break_unless`]. The body takes the state and
    /// returns the next. The result is the state of the round that broke off.
    pub fn loop_from(&self, first: Value, body: impl FnOnce(&Self, &Loop, Value) -> Value) -> Value {
        let (head, exit) = self.split();
        let top = exit.insert_before();
        head.jump(top);
        let builder = Self::at_end(top);
        let state = builder.phi(first.ty());
        state.add_incoming(first, head.block());
        let back_edge = builder.jump(top);
        let next = body(&Self::before(back_edge), &Loop { back_edge, exit }, state);
        state.add_incoming(next, back_edge.block());
        state
    }

    /// Runs the body for each 32-bit index below `count`, which is at least 1.
    pub fn count_up(&self, count: Value, body: impl FnOnce(&Self, Value)) {
        self.repeat(Value::u32(0), |builder, index| {
            body(builder, index);
            let next = Value(llvm!(LLVMBuildNUWAdd(builder.0, index.0, Value::u32(1).0, UNNAMED)));
            (next, builder.below(next, count))
        });
    }
}
