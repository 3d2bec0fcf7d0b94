//! What an output stream can show.

use std::env::var_os;
use std::io::IsTerminal;

pub fn takes_escapes(stream: impl IsTerminal) -> bool {
    stream.is_terminal() && var_os("TERM").is_none_or(|name| name != "dumb")
}

pub fn takes_color(stream: impl IsTerminal) -> bool {
    takes_escapes(stream) && var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}
