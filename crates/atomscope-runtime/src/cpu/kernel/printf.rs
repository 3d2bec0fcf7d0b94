//! A kernel's `printf`: C's conversions, and OpenCL's vectors. The C library formats each value.

use std::ffi::{CStr, CString, c_char};

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

pub struct Printed {
    pub text: Vec<u8>,
    pub arguments: usize,
}

/// Goes through the C library's stream, to stay in order with the host's own output.
pub fn write(text: &[u8]) {
    // SAFETY: the bytes are valid, and the stream locks itself.
    unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout) };
}

pub fn flush() {
    // SAFETY: the stream locks itself.
    unsafe { libc::fflush(stdout) };
}

/// Values at their natural alignments. It can only be made where their presence is vouched for.
struct Arguments {
    start: *const u8,
    offset: usize,
    taken: usize,
}

impl Arguments {
    /// Skips an argument of this size, and returns its offset.
    fn take(&mut self, bytes: usize) -> usize {
        let offset = self.offset.next_multiple_of(bytes);
        (self.offset, self.taken) = (offset + bytes, self.taken + 1);
        offset
    }

    fn bits(&self, offset: usize, bytes: usize) -> u64 {
        let mut bits = [0; 8];
        if !self.start.is_null() {
            // SAFETY: the caller of `format` vouches for every value that the string asks for.
            unsafe { self.start.add(offset).copy_to(bits.as_mut_ptr(), bytes) };
        }
        u64::from_le_bytes(bits)
    }
}

/// A conversion that we do not know is printed as it stands.
///
/// # Safety
/// `values` holds what the string asks for.
pub unsafe fn format(format: &CStr, values: *const u8) -> Printed {
    let mut arguments = Arguments { start: values, offset: 0, taken: 0 };
    let (mut text, mut rest) = (Vec::new(), format.to_bytes());
    while let Some((&byte, after)) = rest.split_first() {
        rest = after;
        if byte != b'%' {
            text.push(byte);
        } else if let Some(after) = rest.strip_prefix(b"%") {
            text.push(b'%');
            rest = after;
        } else if convert(&mut rest, &mut arguments, &mut text).is_none() {
            text.push(b'%');
            rest = after;
        }
    }
    Printed { text, arguments: arguments.taken }
}

fn take_while<'a>(rest: &mut &'a [u8], allowed: &[u8]) -> &'a [u8] {
    let (taken, after) = rest.split_at(rest.iter().take_while(|byte| allowed.contains(byte)).count());
    *rest = after;
    taken
}

fn convert(rest: &mut &[u8], arguments: &mut Arguments, text: &mut Vec<u8>) -> Option<()> {
    let mut prefix = String::from("%");
    for &byte in take_while(rest, b"-+ #0123456789.*") {
        if byte != b'*' {
            prefix.push(byte.into());
            continue;
        }
        let offset = arguments.take(4);
        match arguments.bits(offset, 4) as i32 {
            // A negative precision counts as none.
            ..0 if prefix.ends_with('.') => _ = prefix.pop(),
            number => prefix += &number.to_string(),
        }
    }
    let elements: usize = match take_while(rest, b"v") {
        [] => 1,
        _ => str::from_utf8(take_while(rest, b"0123456789"))
            .ok()?
            .parse()
            .ok()
            .filter(|n| (2..=16).contains(n))?,
    };
    let length = take_while(rest, b"hlLjzt");
    let conversion = *rest.split_off_first().filter(|byte| b"diouxXcspfFeEgGaA".contains(byte))?;
    let is_float = b"fFeEgGaA".contains(&conversion);
    let bytes = match (conversion, length) {
        (b's' | b'p', _) => 8,
        _ if is_float && elements == 1 => 8,
        (b'c', _) | (_, b"" | b"hl") => 4,
        (_, b"hh") => 1,
        (_, b"h") => 2,
        _ => 8,
    };
    let start =
        arguments.take(if elements == 1 { bytes.max(4) } else { bytes * elements.next_power_of_two() });
    let wide = if b"diouxX".contains(&conversion) { "ll" } else { "" };
    let specification = CString::new(format!("{prefix}{wide}{}", char::from(conversion))).ok()?;
    for element in 0..elements {
        text.extend((element > 0).then_some(b','));
        let bits = arguments.bits(start + element * bytes, bytes);
        let unused = 64 - 8 * bytes;
        let value = match (conversion, bytes) {
            (b'd' | b'i', _) => Value::Word(((bits << unused) as i64 >> unused) as u64),
            (_, 2) if is_float => Value::Float(half::f16::from_bits(bits as u16).into()),
            (_, 4) if is_float => Value::Float(f32::from_bits(bits as u32).into()),
            _ if is_float => Value::Float(f64::from_bits(bits)),
            _ => Value::Word(bits),
        };
        append(text, &specification, value)?;
    }
    Some(())
}

#[derive(Clone, Copy)]
enum Value {
    Word(u64),
    Float(f64),
}

fn append(text: &mut Vec<u8>, specification: &CStr, value: Value) -> Option<()> {
    // SAFETY: the specification is one conversion of this value's class, and `room` bytes fit `to`.
    let print = |to: *mut c_char, room: usize| unsafe {
        match value {
            Value::Word(word) => libc::snprintf(to, room, specification.as_ptr(), word),
            Value::Float(number) => libc::snprintf(to, room, specification.as_ptr(), number),
        }
    };
    let (start, length) = (text.len(), usize::try_from(print(std::ptr::null_mut(), 0)).ok()?);
    text.resize(start + length + 1, 0);
    print(text[start..].as_mut_ptr().cast(), length + 1);
    text.pop().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(string: &CStr, values: &[&[u8]]) -> String {
        let mut packed = Vec::new();
        for value in values {
            packed.resize(packed.len().next_multiple_of(value.len()), 0);
            packed.extend(*value);
        }
        // SAFETY: each test gives the values that its string asks for.
        String::from_utf8(unsafe { format(string, packed.as_ptr()) }.text).unwrap()
    }

    #[test]
    fn values_are_read_at_their_alignments() {
        let name = (c"ok".as_ptr() as usize).to_le_bytes();
        let values: [&[u8]; 5] = [
            &(-3i32).to_le_bytes(),
            &2.5f64.to_le_bytes(),
            &65u32.to_le_bytes(),
            &u64::MAX.to_le_bytes(),
            &name,
        ];
        assert_eq!(printed(c"%4d|%.2f|%c|%llx|%-3s|%%", &values), "  -3|2.50|A|ffffffffffffffff|ok |%");
    }

    #[test]
    fn lengths_narrow_and_stars_take_arguments() {
        let values: [&[u8]; 3] = [&255i32.to_le_bytes(), &5i32.to_le_bytes(), &u32::MAX.to_le_bytes()];
        assert_eq!(printed(c"%hhd %0*hx", &values), "-1 0ffff");
    }

    #[test]
    fn vectors_of_three_take_the_room_of_four() {
        let floats = [1f32, 2.0, 3.0, 9.0].map(f32::to_le_bytes).concat();
        assert_eq!(printed(c"%.1v3hlf %v2hhu", &[&floats, &[7, 200]]), "1.0,2.0,3.0 7,200");
    }

    #[test]
    fn unknown_conversions_stand() {
        assert_eq!(printed(c"%n %v99d 100%", &[]), "%n %v99d 100%");
    }
}

#[cfg(test)]
mod properties {
    use proptest::prelude::*;

    use super::*;

    fn print(text: &str, values: &[u64; 256]) -> Vec<u8> {
        // SAFETY: the formats below ask for fewer bytes than there are, and `%s` gets only null.
        unsafe { format(&CString::new(text).unwrap(), values.as_ptr().cast()) }.text
    }

    proptest! {
        #[test]
        fn text_around_any_conversion_is_kept(middle in "%[-+ #0.*]{0,3}[1-9]?(v[0-9]{0,2})?[hlLz]{0,3}[a-zA-Z%é]?") {
            let printed = print(&format!("<{middle}>"), &[0; 256]);
            prop_assert!(printed.starts_with(b"<") && printed.ends_with(b">"));
        }

        #[test]
        fn integers_print_as_rust_prints_them(value: i32, width in 1..20usize) {
            let printed = print(&format!("%{width}d|%%|%x"), &[value as u32 as u64 * 0x1_0000_0001; 256]);
            prop_assert_eq!(printed, format!("{value:width$}|%|{value:x}").into_bytes());
        }
    }
}
