//! Keeps NVIDIA's assembler from converting a float of which only the low bits are to be stored.
//!
//! LLVM gives its registers no types, and stores the low part of one with a narrower `st`. If a float instruction has
//! written that register, the assembler of CUDA 12.9 and 13.0 stores the float's value as an integer instead. So each such
//! store gets a register of its own width.

/// The names of LLVM's registers start with these, and go on with a number.
const WIDTHS: [(&str, u32); 3] = [("%rs", 16), ("%r", 32), ("%rd", 64)];

pub fn run(ptx: Vec<u8>) -> Vec<u8> {
    let rewritten = |line: &[u8]| rewrite(str::from_utf8(line).ok()?).map(String::into_bytes);
    ptx.split_inclusive(|&byte| byte == b'\n')
        .flat_map(|line| rewritten(line).unwrap_or_else(|| line.into()))
        .collect()
}

fn width_of(register: &str) -> Option<u32> {
    let start = register.trim_end_matches(|last: char| last.is_ascii_digit());
    WIDTHS.into_iter().find(|&(name, _)| name == start && start != register).map(|(_, width)| width)
}

/// `None` unless the line is such a store. Nothing may come between a call and the stores of its arguments.
fn rewrite(line: &str) -> Option<String> {
    let (start, values) = line.strip_prefix('\t')?.strip_suffix(";\n")?.split_once("], ")?;
    let name =
        start.split_whitespace().next().filter(|name| name.starts_with("st.") && !name.contains(".param"))?;
    let bits: u32 = name.rsplit_once(".b")?.1.parse().ok()?;
    let list = values.strip_prefix('{').and_then(|list| list.strip_suffix('}'));
    let mut sources: Vec<String> =
        list.map_or(vec![values], |list| list.split(", ").collect()).into_iter().map(Into::into).collect();
    let mut steps = String::new();
    for (index, source) in sources.iter_mut().enumerate() {
        if let Some(width) = width_of(source).filter(|&width| width > bits) {
            let narrow = format!("%narrow{index}");
            steps += &format!(".reg .b{} {narrow}; cvt.u{bits}.u{width} {narrow}, {source}; ", bits.max(16));
            *source = narrow;
        }
    }
    let values = if list.is_some() { format!("{{{}}}", sources.join(", ")) } else { sources.concat() };
    (!steps.is_empty()).then(|| format!("\t{{ {steps}{start}], {values}; }}\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_store_from_a_wider_register_changes() {
        assert_eq!(
            rewrite("\tst.global.b32 \t[%rd4+8], %rd11;\n").unwrap(),
            "\t{ .reg .b32 %narrow0; cvt.u32.u64 %narrow0, %rd11; st.global.b32 \t[%rd4+8], %narrow0; }\n"
        );
        assert_eq!(
            rewrite("\tst.v2.b8 \t[%rd4], {0, %rs2};\n").unwrap(),
            "\t{ .reg .b16 %narrow1; cvt.u8.u16 %narrow1, %rs2; st.v2.b8 \t[%rd4], {0, %narrow1}; }\n"
        );
        for kept in
            ["st.b32 [%rd4], %r1", "st.param.b8 [param0], %rs1", "st.L2::cache_hint.b32 [%rd4], %r1, %rd2"]
        {
            assert_eq!(rewrite(&format!("\t{kept};\n")), None);
        }
    }
}
