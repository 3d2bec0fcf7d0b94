//! Reports an access that has strayed from the memory that its base pointer leads into.

use atomscope_image::abi::Extent;
use atomscope_report::observation::{BadAccess, Memory, Problem};

use super::{Details, HookContext};
use crate::Address;
use crate::cpu::checked::homes::{BasedAccess, Home, Homes, Verdict};
use crate::cpu::checked::recorder::describe_allocation;

impl HookContext<'_> {
    /// Returns whether the access has. `known` may take a range in which the code need not ask again.
    pub(super) fn leaves_base(&mut self, access: BasedAccess, known: &mut Extent) -> bool {
        let BasedAccess { base, address, bytes, .. } = access;
        let shared_at = |address| {
            Some(&self.group.owner_at(address).shared).filter(|it| it.holds(address)).map(|it| it.start)
        };
        let homes = Homes {
            launch: &self.group.launch,
            allocations: &self.machine.memory.allocations,
            shared_at: &shared_at,
        };
        match homes.judge(access, self.machine.sites.parameters(self.site)) {
            Verdict::Within(extent) | Verdict::BaseIsElsewhere(Some(extent)) => *known = extent,
            Verdict::BaseIsElsewhere(None) => {}
            Verdict::OutsideBuffer => return self.report_outside_buffer_of(base, address, bytes),
            Verdict::Outside(own) => {
                self.report(Problem::Access(self.access(bytes), BadAccess::Outside), |context| Details {
                    memory: context.describe_home(&own, address),
                    ..Details::default()
                });
                return true;
            }
        }
        false
    }

    fn describe_home(&self, home: &Home, address: Address) -> Option<Memory> {
        if let Some(index) = home.allocation {
            return Some(describe_allocation(&self.machine.memory, &self.machine.sites, index, address));
        }
        let offset = home.range.start - self.group.owner_at(home.range.start).shared.start;
        let part = self.group.launch.shared_layout.describe(offset as i64)?;
        Some(Memory { offset: address.wrapping_sub(home.range.start) as i64, ..part })
    }
}
