//! Keeps a build's include directories from hiding our headers.

use std::path::Path;

/// The flag, such as `-I`, that searches a directory, or none if there is no need.
pub fn include_flag(spelling: &str, directory: &Path) -> Option<String> {
    let has = |header| directory.join(header).is_file();
    // A toolkit of ours holds a copy, whose lines would pass for the user's.
    if has("atomscope/prelude.h") {
        return None;
    }
    // A vendor's own toolkit may still bring libraries, such as CUB.
    let is_vendors = has("crt/host_defines.h") || has("hip/amd_detail/host_defines.h");
    Some(format!("{}{}", if is_vendors { "-idirafter" } else { spelling }, directory.display()))
}
