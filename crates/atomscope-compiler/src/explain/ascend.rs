//! What Ascend C adds to a survey: the setters of the DMA mode, and fewer fences than the image has.

use atomscope_atomics::{Atomic, Op, Operation};
use atomscope_image::ascend::Switch;
use atomscope_image::{Site, SiteKind};

use crate::ascend::EVENT;
use crate::ir::Value;

/// The other fences are those of our device library, and those that order scalar atomics.
pub fn is_users_fence(fence: Value) -> bool {
    fence.frames().first().is_some_and(|frame| frame.path.ends_with("ascend/simt.h"))
}

/// Follows the mode through a function in the order of its text, since `SetAtomicType` keeps the operation.
#[derive(Default)]
pub struct Mode {
    op: Option<Op>,
    keeps_op: bool,
}

impl Mode {
    /// The site and the atomic, if the instruction switches a mode on.
    pub fn read(&mut self, instruction: Value, sites: &[Site]) -> Option<(u32, Atomic)> {
        let site = instruction.calls(EVENT).then(|| instruction.operand(0).as_int())?? as u32;
        match sites[site as usize].kind {
            SiteKind::DmaSwitch(Switch::Off) => self.op = None,
            SiteKind::DmaSwitch(Switch::Type) => self.keeps_op = true,
            SiteKind::Atomic(atomic) => {
                let op = self.op.filter(|_| self.keeps_op).unwrap_or(atomic.operation.op);
                *self = Self { op: Some(op), keeps_op: false };
                return Some((site, Atomic { operation: Operation { op, ..atomic.operation }, ..atomic }));
            }
            _ => {}
        }
        None
    }
}
