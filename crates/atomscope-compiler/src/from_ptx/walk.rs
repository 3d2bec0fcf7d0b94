//! Walks the statements: scopes, labels, guards and branches.

use std::cell::Cell;
use std::collections::HashMap;

use atomscope_atomics::Target;

use super::parse::{Instruction, Operand, Statement, shortened};
use super::registers::{PtxType, Registers};
use super::translate::{CARRY, Step};
use super::{EXIT, Result, Unknown};
use crate::ir::{Block, Builder, Position, Type};

pub struct Translator {
    pub builder: Builder,
    pub registers: Registers,
    /// Whether a GPU needs the statement as it was written.
    pub is_native: Cell<bool>,
    pub target: Target,
    /// Where `ret` leads. An `asm` statement has no such place.
    pub end: Option<Block>,
    position: Option<Position>,
    scopes: Scopes,
    /// A branch may come before its label, so these are collected first. Each key has the number of a scope.
    labels: HashMap<(u32, String), Label>,
}

enum Label {
    Block(Block),
    /// `.branchtargets`
    List(Vec<String>),
}

/// Numbers the pairs of braces in the order in which they open. Each may have its own label of some name.
#[derive(Default)]
struct Scopes {
    open: Vec<u32>,
    opened: u32,
}

impl Scopes {
    fn follow(&mut self, statement: &Statement) {
        match statement {
            Statement::Open => {
                self.opened += 1;
                self.open.push(self.opened);
            }
            Statement::Close => _ = self.open.pop(),
            _ => {}
        }
    }

    fn innermost(&self) -> u32 {
        self.open.last().copied().unwrap_or(0)
    }
}

impl Translator {
    pub fn new<'a>(
        builder: Builder,
        registers: Registers,
        target: Target,
        statements: impl IntoIterator<Item = &'a Statement>,
    ) -> Self {
        let (mut scopes, mut labels) = (Scopes::default(), HashMap::new());
        for statement in statements {
            scopes.follow(statement);
            let key = |name: &String| (scopes.innermost(), name.clone());
            let new_block = || Label::Block(builder.block().function().append_block());
            match statement {
                Statement::Label(name) => _ = labels.entry(key(name)).or_insert_with(new_block),
                Statement::Targets { name, labels: list } => {
                    labels.entry(key(name)).or_insert(Label::List(list.clone()));
                }
                _ => {}
            }
        }
        let (is_native, scopes) = (false.into(), Scopes::default());
        Self { builder, registers, is_native, target, end: None, position: None, scopes, labels }
    }

    /// Gives the instructions that follow this position in the source.
    pub fn move_to_line(&mut self, position: Position) {
        self.position = Some(position);
        self.builder.move_to_line(position);
    }

    /// The error names what we lack.
    pub fn statement(&mut self, statement: &Statement) -> std::result::Result<(), String> {
        self.scopes.follow(statement);
        match statement {
            Statement::Open => self.registers.open(),
            Statement::Close => self.registers.close().or(Err("}"))?,
            Statement::Declare(all) => {
                for each in all {
                    self.registers.declare(each).map_err(|Unknown| shortened(&each.name))?;
                }
            }
            Statement::Label(name) => match self.block_at(name) {
                Ok(block) if block != self.builder.block() && block.instructions().is_empty() => {
                    self.continue_in(block)
                }
                _ => return Err(format!("{}:", shortened(name))),
            },
            Statement::Targets { .. } | Statement::Source { .. } => {}
            Statement::Instruction(each) => {
                self.instruction(each).map_err(|Unknown| shortened(&each.name))?
            }
        }
        Ok(())
    }

    /// Whether it means anything here. A special register's name is read to find that out.
    pub fn knows(&self, name: &str) -> bool {
        name == "_" || self.label(name).is_some() || Step::new(self, "", Vec::new()).content(name).is_ok()
    }

    fn label(&self, name: &str) -> Option<&Label> {
        self.scopes.open.iter().rev().chain([&0]).find_map(|&scope| self.labels.get(&(scope, name.into())))
    }

    fn block_at(&self, label: &str) -> Result<Block> {
        if let Some(Label::Block(block)) = self.label(label) { Ok(*block) } else { Err(Unknown) }
    }

    fn new_block(&self) -> Block {
        self.builder.block().function().append_block()
    }

    fn move_to(&mut self, block: Block) {
        self.builder = Builder::at_end(block);
        self.position.into_iter().for_each(|position| self.builder.move_to_line(position));
    }

    fn continue_in(&mut self, block: Block) {
        self.builder.jump(block);
        self.move_to(block);
    }

    fn instruction(&mut self, instruction: &Instruction) -> Result {
        let mut words = instruction.name.split('.');
        let (name, modifiers) = (words.next().unwrap_or_default(), words.collect::<Vec<_>>());
        if modifiers.contains(&"cc") && !name.ends_with('c') && self.registers.slot(CARRY).is_none() {
            self.registers.add_register(CARRY, 1);
        }
        let operands = &instruction.operands[..];
        let destination = match (name, &*modifiers, operands) {
            ("bra", [] | ["uni"], [Operand::Name(label)]) => Some(self.block_at(label)?),
            ("ret", [] | ["uni"], []) => Some(self.end.ok_or(Unknown)?),
            _ => None,
        };
        let read = |guard| Step::new(self, "", Vec::new()).read(guard, PtxType::PREDICATE);
        match (instruction.guard.as_ref().map(read).transpose()?, destination) {
            (None, None) => return self.unguarded(name, modifiers, operands),
            (None, Some(destination)) => {
                self.builder.jump(destination);
                self.move_to(self.new_block());
            }
            (Some(holds), Some(destination)) => {
                let rest = self.new_block();
                self.builder.branch(holds, destination, rest);
                self.move_to(rest);
            }
            (Some(holds), None) => {
                let (guarded, rest) = (self.new_block(), self.new_block());
                self.builder.branch(holds, guarded, rest);
                self.move_to(guarded);
                let outcome = self.unguarded(name, modifiers, operands);
                self.continue_in(rest);
                return outcome;
            }
        }
        Ok(())
    }

    fn unguarded(&mut self, name: &str, modifiers: Vec<&str>, operands: &[Operand]) -> Result {
        match (name, &*modifiers, operands) {
            ("exit", [], []) => {
                self.builder.call_named(Type::void(), EXIT, &[]);
                self.builder.unreachable();
            }
            ("brx", ["idx"] | ["idx", "uni"], [index, Operand::Name(list)]) => {
                let Some(Label::List(labels)) = self.label(list) else { return Err(Unknown) };
                let blocks = labels.iter().map(|label| self.block_at(label)).collect::<Result<Vec<_>>>()?;
                let (last, others) = blocks.split_last().ok_or(Unknown)?;
                let index = Step::new(self, "", Vec::new()).read(index, PtxType::U32)?;
                self.builder.switch(index, &Vec::from_iter((0..).zip(others.iter().copied())), *last);
            }
            _ => return Step::new(self, name, modifiers).translate(operands),
        }
        self.move_to(self.new_block());
        Ok(())
    }
}
