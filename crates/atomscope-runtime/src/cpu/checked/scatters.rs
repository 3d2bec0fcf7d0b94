//! The lists of [`atomscope_image::abi::CheckHooks::scatter`].

/// Adds an element to the list. Returns whether an earlier one has its address and another digest.
///
/// # Safety
/// The arguments are the hook's.
pub unsafe fn overwrites_element(list: *mut u64, capacity: u64, address: u64, digest: u64) -> bool {
    // SAFETY: the list is the waiting work-item's own, and has this shape.
    let (count, elements) = unsafe {
        (&mut *list, std::slice::from_raw_parts_mut(list.add(1).cast::<[u64; 2]>(), capacity as usize))
    };
    let (earlier, free) = elements.split_at_mut((*count % capacity) as usize);
    free[0] = [address, digest];
    *count += 1;
    earlier.iter().any(|element| element[0] == address && element[1] != digest)
}
