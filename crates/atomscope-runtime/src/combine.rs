//! Chooses the variant of a kernel that a launch may use, and says why on request.

use std::collections::BTreeSet;
use std::sync::Mutex;

use atomscope_image::{Combined, Displacement, Root, Separation};

use crate::stderr::print_to_stderr;
use crate::sync::lock;
use crate::{Address, Allocation, Launch, MemoryKind, Result};

pub(crate) struct Choice<'a> {
    pub index: usize,
    pub variant: &'a Combined,
}

/// `None` for the kernel as it was written.
pub(crate) fn choose(launch: &Launch) -> Result<Option<Choice<'_>>> {
    let (code, settings) = (launch.kernel.code()?, launch.kernel.module().device().combining());
    if settings.remarks {
        let manifest = launch.kernel.module().manifest();
        for remark in &code.remarks {
            let place = manifest.describe(remark.location);
            let text = if settings.enabled { &remark.text } else { "not combined: --no-combine is given" };
            remark_once(launch, &place, &format!("this atomic is {text}"));
        }
    }
    if !settings.enabled || launch.cooperative || launch.cluster_size.is_some() {
        return Ok(None);
    }
    let allowed =
        code.variants.iter().enumerate().filter(|(_, each)| settings.fast_floats || !each.reorders_floats);
    let mut failure = None;
    for (index, variant) in allowed {
        if variant.needs_whole_waves && !launch.group_size[0].is_multiple_of(32) {
            failure = Some("its rows are not whole warps");
            continue;
        }
        match variant.separation.as_ref().map_or(Ok(()), |separation| test(launch, separation)) {
            Err(why) => failure = Some(why),
            Ok(()) => {
                match failure {
                    Some(why) if variant.tests_addresses => remark(launch, "tests addresses as it runs", why),
                    Some(why) => remark_on_launch(launch, why),
                    None => {}
                }
                return Ok(Some(Choice { index, variant }));
            }
        }
    }
    failure.into_iter().for_each(|why| remark_on_launch(launch, why));
    Ok(None)
}

/// Says, if asked to, why a launch does without what the compiler prepared.
pub(crate) fn remark_on_launch(launch: &Launch, why: &str) {
    remark(launch, "fell back to the atomics as written", why);
}

fn remark(launch: &Launch, what: &str, why: &str) {
    if launch.kernel.module().device().combining().remarks {
        let place = launch.kernel.module().manifest().describe(launch.kernel.signature().location);
        remark_once(launch, &place, &format!("a launch {what}, as {why}"));
    }
}

fn remark_once(launch: &Launch, place: &str, text: &str) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let line = format!("{place}: remark: in `{}`, {text}", launch.kernel.signature().name);
    if lock(&SAID).insert(line.clone()) {
        print_to_stderr(&line);
    }
}

/// Tests that nothing else in the kernel can reach a deferred allocation.
fn test(launch: &Launch, separation: &Separation) -> std::result::Result<(), &'static str> {
    const UNKNOWN: &str = "a pointer lies in no allocation that atomscope made";
    const SHARED: &str = "two pointers lead into one allocation";
    let device = launch.kernel.module().device();
    let mut taken = Vec::<Allocation>::new();
    // A pointer just past an allocation's end may be used to reach back into it.
    let touches = |allocation: &Allocation, address: Address| allocation.contains(address, 0);
    for &root in &separation.deferred {
        let address = address_of(launch, root).ok_or(UNKNOWN)?;
        if address == 0 {
            // An optional output that this launch does without.
            continue;
        }
        let allocation = device.allocation_at(address).ok_or(UNKNOWN)?;
        if allocation.kind == MemoryKind::Registered && allocation.device_address != allocation.address {
            return Err("the memory has two addresses");
        }
        let reaches_back = |other: &Allocation| matches!(root, Root::Argument(_)) && touches(other, address);
        if taken.iter().any(|other| *other == allocation || reaches_back(other)) {
            return Err(SHARED);
        }
        taken.push(allocation);
    }
    for &root in &separation.others {
        let address = address_of(launch, root).ok_or(UNKNOWN)?;
        let is_argument = matches!(root, Root::Argument(_));
        if taken.iter().any(|each| each.contains(address, usize::from(!is_argument))) {
            return Err(SHARED);
        }
        // It may have been moved off its allocation, for indices that start elsewhere than at zero.
        if is_argument && address != 0 && device.allocation_at(address).is_none() {
            return Err(UNKNOWN);
        }
    }
    if separation.displacements.iter().any(|each| may_leap(launch, separation, each) != Some(false)) {
        return Err("an argument may be the distance between two allocations");
    }
    Ok(())
}

/// Whether an argument could take a pointer out of its root's allocation, and into one where that matters.
fn may_leap(launch: &Launch, separation: &Separation, displacement: &Displacement) -> Option<bool> {
    /// Nothing lies this close to a null pointer, and an index into a small array may rightly start this far away.
    const NEAR_BYTES: usize = 64 << 10;
    let &Displacement { root, argument, bytes, bytes_each, is_wide } = displacement;
    let given = launch.arguments.get(argument as usize..(argument + bytes) as usize)?;
    let sign = -i64::from(*given.last()? >= 0x80);
    let value = given.iter().rev().fold(sign, |value, &byte| value << 8 | i64::from(byte));
    let distance = (value as f64 * bytes_each).round() as isize;

    let (device, base) = (launch.kernel.module().device(), address_of(launch, root)?);
    let (own, reached) = (device.allocation_at(base), base.wrapping_add_signed(distance));
    if own.is_some_and(|own| own.contains(reached, 1)) {
        return Some(false);
    }
    // Other parts of the offset could take it the rest of the way.
    if is_wide && distance.unsigned_abs() > own.map_or(0, |own| own.bytes).max(NEAR_BYTES) {
        return Some(true);
    }
    let Some(reached) = device.allocation_at(reached).filter(|reached| Some(*reached) != own) else {
        return Some(false);
    };
    let is_deferred = separation.deferred.contains(&root);
    let others = separation.others.iter().copied().filter(|_| is_deferred);
    let mut rivals = separation.deferred.iter().copied().chain(others);
    Some(rivals.any(|rival| address_of(launch, rival).is_some_and(|address| reached.contains(address, 1))))
}

fn address_of(launch: &Launch, root: Root) -> Option<Address> {
    match root {
        Root::Argument(offset) => {
            Some(Address::from_ne_bytes(*launch.arguments.get(offset as usize..)?.first_chunk()?))
        }
        Root::Variable(index) => launch.kernel.program().variable(index as usize),
    }
}
