//! Where a build's headers are looked for.

use std::path::Path;

/// The names that a text includes or asks `__has_include` about, whether or not those lines are active.
pub fn mentioned_headers(text: &str) -> impl Iterator<Item = &str> {
    text.split("include").skip(1).filter_map(|rest| {
        let operand = rest.trim_start_matches([' ', '\t', '(']).strip_prefix(['<', '"'])?;
        operand.split(['>', '"', '\n']).next().filter(|name| !name.is_empty())
    })
}

/// Keeps a build's include directories from hiding our headers. Gives the flag, such as `-I`, that
/// searches a directory, or none if there is no need.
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
