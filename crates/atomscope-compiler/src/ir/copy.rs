//! Copying instructions, blocks and functions, which the C API leaves to us.

use std::collections::HashMap;

use llvm_sys::LLVMAttributeFunctionIndex as WHOLE_FUNCTION;

use super::*;

/// What stands for each original value or block in a copy. Anything else stands for itself.
#[derive(Clone, Default)]
pub struct Substitutes(HashMap<Value, Value>);

impl Substitutes {
    pub fn for_parameters(original: Value, copy: Value) -> Self {
        Self(original.parameters().into_iter().zip(copy.parameters()).collect())
    }

    pub fn set(&mut self, original: Value, substitute: Value) {
        self.0.insert(original, substitute);
    }

    pub fn set_block(&mut self, original: Block, substitute: Block) {
        self.set(original.as_value(), substitute.as_value());
    }

    pub fn get(&self, original: Value) -> Option<Value> {
        self.0.get(&original).copied()
    }

    pub fn of(&self, original: Value) -> Value {
        self.get(original).unwrap_or(original)
    }

    /// Appends copies of blocks to a function, without the instructions that have substitutes
    /// already. A phi keeps only what comes from these blocks.
    pub fn copy_blocks(&mut self, blocks: &[Block], function: Value) -> Vec<Block> {
        let copies: Vec<Block> = blocks.iter().map(|_| function.append_block()).collect();
        let copy_of: HashMap<Block, Block> = blocks.iter().copied().zip(copies.iter().copied()).collect();
        let mut made = Vec::new();
        for (&block, &copy) in blocks.iter().zip(&copies) {
            self.set_block(block, copy);
            let builder = Builder::at_end(copy);
            for original in block.instructions() {
                if self.get(original).is_none() {
                    let is_phi = original.is_op(Opcode::LLVMPHI);
                    self.set(
                        original,
                        if is_phi { builder.phi(original.ty()) } else { builder.copy_of(original) },
                    );
                    made.push(original);
                }
            }
        }
        for original in made {
            let copy = self.of(original);
            if original.is_op(Opcode::LLVMPHI) {
                for (value, from) in original.incoming() {
                    copy_of.get(&from).into_iter().for_each(|&from| copy.add_incoming(self.of(value), from));
                }
            } else {
                (0..).zip(original.operands()).for_each(|(index, old)| copy.set_operand(index, self.of(old)));
            }
        }
        copies
    }
}

impl Block {
    pub(super) fn as_value(self) -> Value {
        Value(llvm!(LLVMBasicBlockAsValue(self.0)))
    }
}

impl Builder {
    /// The copy has the original's operands.
    pub fn copy_of(&self, instruction: Value) -> Value {
        let copy = llvm!(LLVMInstructionClone(instruction.0));
        llvm!(LLVMInsertIntoBuilder(self.0, copy));
        Value(copy)
    }
}

impl Value {
    /// An unnamed function with this one's signature, convention and attributes, and no body.
    pub fn clone_declaration(self) -> Self {
        let clone = self.module().add_function("", self.content_type());
        llvm!(LLVMSetFunctionCallConv(clone.0, LLVMGetFunctionCallConv(self.0)));
        clone.copy_attributes(WHOLE_FUNCTION, self);
        (0..self.parameters().len()).for_each(|index| clone.copy_parameter_attributes(index, self));
        clone
    }

    /// An unnamed copy of a function.
    pub fn clone_function(self) -> Self {
        let clone = self.clone_declaration();
        Substitutes::for_parameters(self, clone).copy_blocks(&self.blocks(), clone);
        clone
    }
}
