//! Making instructions.

use super::value::raw_values;
use super::*;

/// Inserts before one instruction, whose debug location it passes on, or at the end of a block.
pub struct Builder(pub(super) LLVMBuilderRef, pub(super) Option<Value>);

impl Drop for Builder {
    fn drop(&mut self) {
        llvm!(LLVMDisposeBuilder(self.0));
    }
}

macro_rules! binary_operations {
    ($($name:ident $opcode:ident)*) => {$(
        pub fn $name(&self, left: Value, right: Value) -> Value {
            self.binary(Opcode::$opcode, left, right)
        }
    )*};
}

impl Builder {
    pub fn before(instruction: Value) -> Self {
        let builder = Self(llvm!(LLVMCreateBuilderInContext(context())), Some(instruction));
        llvm!(LLVMPositionBuilderBefore(builder.0, instruction.0));
        builder
    }

    /// After an instruction that ends no block, and after the phis that follow it.
    pub fn after(instruction: Value) -> Self {
        let mut later = std::iter::successors(instruction.next_instruction(), |each| each.next_instruction());
        Self::before(later.find(|each| !each.is_op(Opcode::LLVMPHI)).expect("a block ends with a terminator"))
    }

    pub fn after_phis(block: Block) -> Self {
        let first = block.first_instruction();
        if first.is_op(Opcode::LLVMPHI) { Self::after(first) } else { Self::before(first) }
    }

    pub fn at_entry(function: Value) -> Self {
        Self::before(function.entry_block().first_instruction())
    }

    /// Where the entry block can be split without leaving stack slots behind.
    pub fn after_slots(function: Value) -> Self {
        let entry = function.entry_block();
        Self::before(
            entry
                .instructions()
                .into_iter()
                .find(|each| !each.is_op(Opcode::LLVMAlloca))
                .unwrap_or(entry.terminator()),
        )
    }

    pub fn at_end(block: Block) -> Self {
        let builder = Self(llvm!(LLVMCreateBuilderInContext(context())), None);
        llvm!(LLVMPositionBuilderAtEnd(builder.0, block.0));
        builder
    }

    pub fn block(&self) -> Block {
        Block(llvm!(LLVMGetInsertBlock(self.0)))
    }

    pub fn module(&self) -> Module {
        self.block().function().module()
    }

    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildBinOp(self.0, opcode, left.0, right.0, UNNAMED)))
    }

    binary_operations! {
        add LLVMAdd  sub LLVMSub  mul LLVMMul  and LLVMAnd  or LLVMOr  xor LLVMXor  shl LLVMShl  lshr LLVMLShr
    }

    pub fn not(&self, value: Value) -> Value {
        self.xor(value, value.ty().all_ones())
    }

    /// Of a float.
    pub fn negate(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildFNeg(self.0, value.0, UNNAMED)))
    }

    pub fn compare(&self, test: IntTest, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildICmp(self.0, test, left.0, right.0, UNNAMED)))
    }

    pub fn equal(&self, left: Value, right: Value) -> Value {
        self.compare(IntTest::LLVMIntEQ, left, right)
    }

    /// Unsigned.
    pub fn below(&self, left: Value, right: Value) -> Value {
        self.compare(IntTest::LLVMIntULT, left, right)
    }

    pub fn nonzero(&self, value: Value) -> Value {
        self.compare(IntTest::LLVMIntNE, value, value.ty().zero())
    }

    pub fn compare_floats(&self, test: FloatTest, left: Value, right: Value) -> Value {
        Value(llvm!(LLVMBuildFCmp(self.0, test, left.0, right.0, UNNAMED)))
    }

    pub fn is_nan(&self, value: Value) -> Value {
        self.compare_floats(FloatTest::LLVMRealUNO, value, value)
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        Value(llvm!(LLVMBuildSelect(self.0, condition.0, then.0, otherwise.0, UNNAMED)))
    }

    /// The condition, with a hint that it seldom holds.
    pub fn unlikely(&self, condition: Value) -> Value {
        self.intrinsic("llvm.expect", &[Type::int(1)], &[condition, Value::bool(false)])
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(llvm!(LLVMBuildFreeze(self.0, value.0, UNNAMED)))
    }

    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value(llvm!(LLVMBuildCast(self.0, opcode, value.0, to.0, UNNAMED)))
    }

    /// Zero-extends or truncates.
    pub fn resize(&self, value: Value, bits: u32) -> Value {
        Value(llvm!(LLVMBuildIntCast2(self.0, value.0, Type::int(bits).0, 0, UNNAMED)))
    }

    /// The same bits as another type, or the same pointer in another address space.
    pub fn reinterpret(&self, value: Value, to: Type) -> Value {
        let opcode = match (value.ty().is_pointer(), to.is_pointer()) {
            _ if value.ty() == to => return value,
            (true, true) if value.ty().space() != 0 && to.space() != 0 => {
                return self.reinterpret(self.generic(value), to);
            }
            (true, true) => Opcode::LLVMAddrSpaceCast,
            (true, false) => Opcode::LLVMPtrToInt,
            (false, true) => Opcode::LLVMIntToPtr,
            (false, false) => Opcode::LLVMBitCast,
        };
        self.cast(opcode, value, to)
    }

    pub fn generic(&self, pointer: Value) -> Value {
        self.reinterpret(pointer, Type::pointer())
    }

    /// A pointer's generic address.
    pub fn address(&self, pointer: Value) -> Value {
        self.reinterpret(self.generic(pointer), Type::int(64))
    }

    pub fn index(&self, ty: Type, pointer: Value, indices: &[Value]) -> Value {
        Value(llvm!(LLVMBuildGEP2(
            self.0,
            ty.0,
            pointer.0,
            raw_values(indices),
            indices.len() as u32,
            UNNAMED
        )))
    }

    pub fn offset(&self, pointer: Value, bytes: usize) -> Value {
        self.index(Type::int(8), pointer, &[Value::u64(bytes as u64)])
    }

    /// A stack slot, made in the function's entry block.
    pub fn slot(&self, ty: Type) -> Value {
        let entry = self.block().function().entry_block();
        let first = Value::nullable(llvm!(LLVMGetFirstInstruction(entry.0)));
        let builder = first.map_or_else(|| Self::at_end(entry), Self::before);
        Value(llvm!(LLVMBuildAlloca(builder.0, ty.0, UNNAMED)))
    }

    /// A generic pointer to a new C string in global memory.
    pub fn text(&self, text: &str) -> Value {
        let content = Value::bytes(&[text.as_bytes(), &[0]].concat());
        self.generic(self.module().add_private_variable("text", content, address_space::GLOBAL))
    }

    pub fn load(&self, ty: Type, pointer: Value) -> Value {
        Value(llvm!(LLVMBuildLoad2(self.0, ty.0, pointer.0, UNNAMED)))
    }

    pub fn store(&self, value: Value, pointer: Value) -> Value {
        Value(llvm!(LLVMBuildStore(self.0, value.0, pointer.0)))
    }

    pub fn copy(&self, to: Value, from: Value, bytes: u64) {
        llvm!(LLVMBuildMemCpy(self.0, to.0, 1, from.0, 1, Value::u64(bytes).0));
    }

    pub fn extract(&self, aggregate: Value, field: u32) -> Value {
        Value(llvm!(LLVMBuildExtractValue(self.0, aggregate.0, field, UNNAMED)))
    }

    pub fn insert(&self, aggregate: Value, field: u32, value: Value) -> Value {
        Value(llvm!(LLVMBuildInsertValue(self.0, aggregate.0, value.0, field, UNNAMED)))
    }

    pub fn pair(&self, first: Value, second: Value) -> Value {
        let empty = Type::structure(&[first.ty(), second.ty()]).undefined();
        self.insert(self.insert(empty, 0, first), 1, second)
    }

    pub fn extract_element(&self, vector: Value, index: u32) -> Value {
        self.element_at(vector, Value::u32(index))
    }

    pub fn element_at(&self, vector: Value, index: Value) -> Value {
        Value(llvm!(LLVMBuildExtractElement(self.0, vector.0, index.0, UNNAMED)))
    }

    pub fn insert_element(&self, vector: Value, index: u32, value: Value) -> Value {
        self.with_element_at(vector, Value::u32(index), value)
    }

    pub fn with_element_at(&self, vector: Value, index: Value, value: Value) -> Value {
        Value(llvm!(LLVMBuildInsertElement(self.0, vector.0, value.0, index.0, UNNAMED)))
    }

    pub fn read_modify_write(&self, op: RmwOp, cell: Value, operand: Value, ordering: Ordering) -> Value {
        Value(llvm!(LLVMBuildAtomicRMW(self.0, op, cell.0, operand.0, ordering, 0)))
    }

    pub fn compare_exchange(
        &self,
        cell: Value,
        expected: Value,
        new: Value,
        orderings: (Ordering, Ordering),
    ) -> Value {
        Value(llvm!(LLVMBuildAtomicCmpXchg(self.0, cell.0, expected.0, new.0, orderings.0, orderings.1, 0)))
    }

    pub fn fence(&self, ordering: Ordering, single_thread: bool) {
        llvm!(LLVMBuildFence(self.0, ordering, single_thread.into(), UNNAMED));
    }

    /// Calls a function, a pointer or inline assembly, with the signature that the arguments imply.
    pub fn call(&self, result: Type, callee: Value, arguments: &[Value]) -> Value {
        let (signature, count) = (signature(result, arguments), arguments.len() as u32);
        let call = Value(llvm!(LLVMBuildCall2(
            self.0,
            signature.0,
            callee.0,
            raw_values(arguments),
            count,
            UNNAMED
        )));
        if callee.is_function() {
            call.match_convention(callee);
        }
        call
    }

    /// Calls a function by name, declaring it if need be.
    pub fn call_named(&self, result: Type, name: &str, arguments: &[Value]) -> Value {
        let module = self.module();
        let callee = module.function(name).unwrap_or_else(|| {
            let declared = module.add_function(name, signature(result, arguments));
            declared.add_attribute("nounwind");
            declared
        });
        self.call(result, callee, arguments)
    }

    pub fn intrinsic(&self, name: &str, overloads: &[Type], arguments: &[Value]) -> Value {
        let callee = self.module().intrinsic(name, overloads);
        self.call(Type(llvm!(LLVMGetReturnType(callee.content_type().0))), callee, arguments)
    }

    /// Inline assembly that has side effects and may touch any memory.
    pub fn assembly(&self, result: Type, text: &str, constraints: &[&str], arguments: &[Value]) -> Value {
        self.assembly_on_registers(result, text, &[constraints, &["~{memory}"]].concat(), arguments)
    }

    /// Inline assembly that has side effects, but touches no memory.
    pub fn assembly_on_registers(
        &self,
        result: Type,
        text: &str,
        constraints: &[&str],
        arguments: &[Value],
    ) -> Value {
        let constraints = constraints.join(",");
        let callee = Value(llvm!(LLVMGetInlineAsm(
            signature(result, arguments).0,
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            1,
            0,
            llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
            0,
        )));
        let call = self.call(result, callee, arguments);
        call.add_attribute("nounwind");
        call
    }
}

fn signature(result: Type, arguments: &[Value]) -> Type {
    result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>())
}
