//! An access through a cast has the alignment and the width of the new type, as under nvcc.

use std::fs;

use crate::harness::{FOUND_ERRORS, Program, path};
use crate::project::Project;
use crate::ptx::{entry_of, ptx_in};

const SOURCE: &str = "programs/casts.cu";
#[rustfmt::skip]
const WIDE: [&str; 8] = [
    "member_array", "shared_array", "device_array", "halves", "scalars", "own_type", "into_member", "into_union",
];
const NARROW: [&str; 5] = ["plain_type", "by_memcpy", "packed_member", "flexible_array", "private_member"];

fn program(kernel: &str, offset: u32) -> Program {
    Program::file(SOURCE).args([kernel, &offset.to_string()])
}

fn correct_programs() -> impl Iterator<Item = Program> {
    let wide = WIDE.into_iter().map(|kernel| program(kernel, 4));
    wide.chain(NARROW.into_iter().map(|kernel| program(kernel, 1)))
}

#[test]
fn aligned_casts_move_the_right_bytes() {
    correct_programs().for_each(|program| _ = program.run().exits(0));
}

#[test]
fn only_a_cast_that_needs_more_alignment_than_it_has_is_reported() {
    correct_programs().for_each(|program| _ = program.check().clean());
    for kernel in WIDE {
        let outcome = program(kernel, 1).check().exits(FOUND_ERRORS);
        assert!(outcome.kinds().iter().all(|&kind| kind == "misaligned"), "{kernel}\n{outcome}");
    }
}

#[test]
fn a_vector_is_loaded_by_one_instruction() {
    let project = Project::with(&[("casts.cu", &fs::read_to_string(path(SOURCE)).unwrap())]);
    project.atomscope("cc -c casts.cu").exits(0);
    let ptx = ptx_in(&project.path("casts.o"));
    for kernel in ["member_array", "own_type", "into_member", "into_union"] {
        let index = WIDE.iter().position(|&each| each == kernel).unwrap();
        let words = entry_of(&ptx, index, kernel).split_whitespace();
        let loads: Vec<&str> = words.filter(|word| word.starts_with("ld.global")).collect();
        assert!(matches!(loads[..], ["ld.global.v4.b32" | "ld.global.v2.b64"]), "{kernel}: {loads:?}");
    }
}
