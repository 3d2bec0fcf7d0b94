//! Source files as people save them.

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// A file's bytes as text in which every byte keeps the line and column that clang gives it. A byte that
/// is not UTF-8 becomes `?`, a byte-order mark becomes spaces, and a lone carriage return ends its line.
pub fn source_text(bytes: &[u8]) -> String {
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        text += chunk.valid();
        text.extend(chunk.invalid().iter().map(|_| '?'));
    }
    if text.starts_with(BYTE_ORDER_MARK) {
        text.replace_range(..BYTE_ORDER_MARK.len(), &" ".repeat(BYTE_ORDER_MARK.len()));
    }
    text.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n")
}

/// Whether the text can come out differently although no file that it includes has changed.
pub(crate) fn is_changeable(text: &str) -> bool {
    ["__has_include", "__DATE__", "__TIME"].iter().any(|name| text.contains(name))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn marks_legacy_encodings_and_old_line_ends_become_plain() {
        assert_eq!(source_text(b"\xef\xbb\xbf#a\r\ncaf\xe9 \xc3\xa9\rb"), "   #a\r\ncaf? é\nb");
    }

    proptest! {
        #[test]
        fn ascii_keeps_its_offset(bytes: Vec<u8>) {
            let text = source_text(&bytes);
            prop_assert_eq!(text.len(), bytes.len());
            prop_assert!(bytes.iter().zip(text.bytes()).all(|(&old, new)| old == new || old == b'\r' || !old.is_ascii()));
        }
    }
}
