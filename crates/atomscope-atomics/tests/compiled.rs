//! What `rustc` makes of programs that use the typed atomics.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

const ORDERS: [&str; 5] = ["Relaxed", "Acquire", "Release", "AcqRel", "SeqCst"];

/// Compiles a library against the newest build of this crate. Gives its assembly, or its errors.
fn compile(source: &str) -> Result<String, String> {
    let directory = std::env::current_exe().unwrap().with_file_name("");
    let builds = fs::read_dir(&directory).unwrap().flatten().filter(|entry| {
        let name = entry.file_name().into_string().unwrap_or_default();
        name.starts_with("libatomscope_atomics-") && name.ends_with(".rlib")
    });
    let library = builds.max_by_key(|entry| entry.metadata().unwrap().modified().unwrap()).unwrap().path();
    let mut rustc = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"))
        .args(["-", "-O", "--edition=2024", "--crate-type=lib", "--emit=asm", "-o-", "--error-format=short"])
        .arg(format!("-Ldependency={}", directory.display()))
        .arg(format!("--extern=atomscope_atomics={}", library.display()))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    rustc.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = rustc.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// One function for each operation, type and order that `std` has, on cells of type `Cell<T>`.
fn every_operation_of_std(cell: impl Fn(&str) -> String) -> Vec<String> {
    let mut calls = Vec::new();
    for order in ORDERS {
        let updates =
            ["add", "sub", "and", "or", "xor", "nand", "min", "max"].map(|op| format!("fetch_{op}"));
        calls.extend(updates.iter().chain([&"swap".into()]).map(|name| (format!("{name}(a, {order})"), "T")));
        for (name, failure) in [("compare_exchange", "Relaxed"), ("compare_exchange_weak", "Acquire")] {
            calls.push((format!("{name}(a, b, {order}, {failure})"), "Result<T, T>"));
        }
    }
    calls.extend(["Relaxed", "Acquire", "SeqCst"].map(|order| (format!("load({order})"), "T")));
    calls.extend(["Relaxed", "Release", "SeqCst"].map(|order| (format!("store(a, {order})"), "()")));
    let mut functions = Vec::new();
    for ty in ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "isize", "usize"] {
        for (call, result) in &calls {
            let (name, cell, result) = (functions.len(), cell(ty), result.replace('T', ty));
            functions.push(format!(
                "pub fn f{name}(cell: &{cell}, a: {ty}, b: {ty}) -> {result} {{ cell.{call} }}"
            ));
        }
    }
    functions
}

fn assembly(prelude: &str, functions: &[String]) -> Vec<String> {
    let source: String =
        functions.iter().map(|function| format!("#[unsafe(no_mangle)] {function}\n")).collect();
    let text = compile(&format!("#![allow(warnings)] {prelude}\n{source}"))
        .unwrap_or_else(|errors| panic!("{errors}"));
    text.lines().filter(|line| !line.contains(".file")).map(String::from).collect()
}

#[test]
fn what_std_has_compiles_to_the_same_assembly() {
    let mut theirs = every_operation_of_std(|ty| format!("Atomic{}{}", ty[..1].to_uppercase(), &ty[1..]));
    let mut ours = every_operation_of_std(|ty| format!("AtomicCell<{ty}>"));
    for order in &ORDERS[1..] {
        theirs.push(format!("pub fn fence_{order}() {{ fence({order}) }}"));
        ours.push(format!("pub fn fence_{order}() {{ fence::<scope::System>({order}) }}"));
    }
    assert_eq!(ours.len(), 614);
    let theirs = assembly("use std::sync::atomic::{*, Ordering::*};", &theirs);
    let ours = assembly("use atomscope_atomics::{*, order::*};", &ours);
    assert!(ours.len() > 614, "{ours:?}");
    let same = ours.iter().zip(&theirs).take_while(|(ours, theirs)| ours == theirs).count();
    let around = |lines: &[String]| lines[same.saturating_sub(8)..lines.len().min(same + 8)].join("\n");
    assert!(ours == theirs, "ours:\n{}\nstd's:\n{}", around(&ours), around(&theirs));
}

#[test]
fn illegal_combinations_do_not_compile() {
    let cases = [
        ("AtomicCell::new(0u32).load(Release)", "a read cannot have order"),
        ("AtomicCell::new(0u32).load(AcqRel)", "a read cannot have order"),
        ("AtomicCell::new(0u32).compare_exchange(0, 1, SeqCst, Release)", "a read cannot have order"),
        ("AtomicCell::new(0u32).store(0, Acquire)", "a store cannot have order"),
        ("AtomicCell::new(0u32).store(0, AcqRel)", "a store cannot have order"),
        ("fence::<scope::Device>(Relaxed)", "a fence cannot have order"),
        ("AtomicCell::new(0f32).fetch_or(1.0, Relaxed)", "`f32` has no bitwise or wrapping atomics"),
        ("AtomicCell::new(0f64).fetch_inc(1.0, Relaxed)", "`f64` has no bitwise or wrapping atomics"),
        ("AtomicCell::new(0u128).fetch_add(1, Relaxed)", "`u128` has no atomic arithmetic"),
        ("AtomicCell::new('a')", "`char` has no atomics"),
        ("SharedSlice::new(&mut [[0f32; 2]])", "is not aligned for atomics in place"),
        ("&AtomicCell::<u8, scope::Thread>::scoped(0) as &dyn Sync", "cannot be shared between threads"),
    ];
    let functions =
        cases.iter().enumerate().map(|(index, (code, _))| format!("fn f{index}() {{ _ = {code}; }}\n"));
    let errors =
        compile(&(functions.collect::<String>() + "use atomscope_atomics::{*, order::*};")).unwrap_err();
    for (index, (code, message)) in cases.iter().enumerate() {
        let place = format!("<anon>:{}:", index + 1);
        assert!(
            errors.lines().any(|line| line.starts_with(&place) && line.contains(message)),
            "{code}\n{errors}"
        );
    }
}
