//! Programs that were built for NVIDIA's driver and runtime libraries, and get our stand-ins for them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{self, COULD_NOT, FOUND_ERRORS, Outcome};
use crate::project::Project;

const PTX: &[u8] = include_bytes!("../programs/stand_ins/kernels.ptx");
const UNSEEN_HOST: &str = "loads and stores by host code that atomscope did not compile";

/// The kinds of a fat binary's entry, and its flags.
const PTX_ENTRY: u16 = 1;
const MACHINE_CODE: u16 = 2;
const LZ4: u64 = 0x2000;
const ZSTD: u64 = 0x8000;

/// Where the command's children find the stand-ins.
fn directory(project: &Project) -> PathBuf {
    let listed = project.atomscope("run --backend cpu -- printenv LD_LIBRARY_PATH").exits(0).stdout;
    listed.trim_end().split(':').next().unwrap().into()
}

fn build(project: &Project, compiler: &str, source: &str, flags: &[&str]) {
    let mut command = Command::new(compiler);
    command.current_dir(project.path("")).arg(harness::path("programs/stand_ins").join(source));
    Outcome::of(command.args(["-o", "program"]).args(flags)).exits(0);
}

fn driver_client(flags: &[&str]) -> Project {
    let project = Project::with(&[]);
    fs::write(project.path("kernels.ptx"), PTX).unwrap();
    let search = format!("-L{}", directory(&project).display());
    build(&project, "cc", "driver.c", &[&[&search, "-lcuda", "-pthread"], flags].concat());
    project
}

/// It has an RPATH to another library of that name, as conda's compilers give it.
fn runtime_client(major: u32) -> Project {
    let (project, name) = (Project::with(&[]), format!("libcudart.so.{major}"));
    fs::write(project.path(&name), "NVIDIA's library would be here").unwrap();
    let (library, major) = (directory(&project).join(name), format!("-DMAJOR={major}"));
    build(
        &project,
        "cc",
        "runtime.c",
        &[library.to_str().unwrap(), &major, "-Wl,--disable-new-dtags,-rpath,$ORIGIN"],
    );
    project
}

fn entry(kind: u16, architecture: u32, flags: u64, contents: &[u8]) -> Vec<u8> {
    let mut payload = match flags {
        LZ4 => lz4_flex::block::compress(contents),
        // A frame with a window of 64 KiB, and one block that is stored as it is.
        ZSTD => {
            [b"\x28\xb5\x2f\xfd\x00\x30", &(contents.len() << 3 | 1).to_le_bytes()[..3], contents].concat()
        }
        _ => contents.into(),
    };
    let compressed_bytes = payload.len() as u64;
    payload.resize(payload.len().next_multiple_of(8), 0);
    let start = u64::from(kind) | 0x101 << 16 | 64 << 32;
    let architecture = u64::from(architecture) << 32;
    let header =
        [start, payload.len() as u64, compressed_bytes, architecture, 0, flags, 0, contents.len() as u64];
    [header.map(u64::to_le_bytes).concat(), payload].concat()
}

fn fat_binary(entries: &[Vec<u8>]) -> Vec<u8> {
    let entries = entries.concat();
    [&b"\x50\xed\x55\xba\x01\x00\x10\x00"[..], &entries.len().to_le_bytes(), &entries].concat()
}

#[test]
fn a_client_of_the_driver_runs_and_is_checked() {
    let project = driver_client(&[]);
    assert_eq!(
        project.atomscope("run --backend cpu -- ./program values kernels.ptx").exits(0).stdout,
        "done\n"
    );
    project.atomscope("check -- ./program values kernels.ptx").exits(0).says(UNSEEN_HOST);
    // The same launches as above, but each thread's null stream is now its own.
    project.atomscope("check -- ./program per_thread kernels.ptx").exits(FOUND_ERRORS).says("data-race");
}

#[test]
fn what_the_driver_cannot_take_is_refused_with_the_reason() {
    let project = driver_client(&[]);
    let refuses = |image: &[u8], reason: &str| {
        fs::write(project.path("image"), image).unwrap();
        project.atomscope("check -- ./program values image").exits(COULD_NOT).says(reason);
    };
    refuses(b"\x7fELF\x02\x01\x01", "build it with `nvcc --ptx`");
    refuses(b".version 8.0\nnonsense", "<module>.ptx:2");
    refuses(&fat_binary(&[entry(MACHINE_CODE, 90, 0, b"\x7fELF")]), "build it with `nvcc -arch=sm_90`");
    refuses(&fat_binary(&[entry(PTX_ENTRY, 100, 0, PTX)]), "has PTX for sm_100, and none for sm_90");
    let whole = entry(PTX_ENTRY, 80, LZ4, PTX);
    refuses(&fat_binary(&[whole[..100].into()]), "it is cut short");
    for (offset, reason) in
        [(4, "header is too short"), (16, "cannot be decompressed"), (56, "cannot be decompressed")]
    {
        let mut damaged = whole.clone();
        damaged[offset..offset + 2].copy_from_slice(&[8, 0]);
        refuses(&fat_binary(&[damaged]), reason);
    }
    project
        .atomscope("check -- ./program array")
        .exits(COULD_NOT)
        .says("`cuArrayCreate` (CUDA's driver API) is not supported");
}

#[test]
fn a_program_with_kernels_and_nvidias_own_runtime_is_told_how_to_rebuild() {
    let marker = Project::with(&[(
        "kernels.c",
        "__attribute__((used, retain, section(\".nv_fatbin\"))) char code[8];",
    )]);
    let project = driver_client(&[marker.path("kernels.c").to_str().unwrap()]);
    project.atomscope("check -- ./program values kernels.ptx").exits(COULD_NOT).says("`nvcc -cudart shared`");
}

#[test]
fn a_client_of_either_shared_runtime_gets_ours_and_the_best_ptx() {
    for (major, compression) in [(12, LZ4), (13, ZSTD)] {
        let project = runtime_client(major);
        let unfit = |architecture| entry(PTX_ENTRY, architecture, 0, b"not this one");
        let machine_code = entry(MACHINE_CODE, 90, 0, b"\x7fELF");
        let code = fat_binary(&[
            unfit(100),
            entry(PTX_ENTRY, 80, compression, PTX),
            unfit(70),
            machine_code.clone(),
        ]);
        fs::write(project.path("code"), code).unwrap();
        assert_eq!(
            project.atomscope("check -- ./program code 1").exits(0).says(UNSEEN_HOST).stdout,
            "15 104\n"
        );
        project.atomscope("check -- ./program code 2").exits(FOUND_ERRORS).says("data-race");

        // Code that cannot run does no harm until it is used.
        fs::write(project.path("code"), fat_binary(&[machine_code])).unwrap();
        project.atomscope("run --backend cpu -- ./program code").exits(0);
        project
            .atomscope("check -- ./program code 1")
            .exits(COULD_NOT)
            .says("program: the fat binary has only machine code");
    }
}

#[test]
fn an_inner_command_does_not_take_the_stand_in_for_a_driver() {
    let mut outer = harness::atomscope();
    outer.args(["run", "--backend", "cpu", "--"]);
    let mut inner = harness::atomscope();
    inner.args(["run", "--backend", "nvidia", "--", "true"]);
    Outcome::of(harness::wrap(&mut outer, &inner)).exits(COULD_NOT).says("hides any driver");
}

#[test]
fn each_entry_point_that_a_table_names_exists() {
    let library = directory(&Project::with(&[])).join("../libatomscope.so");
    let exported =
        Outcome::of(Command::new("nm").args(["-D", "--defined-only"]).arg(library)).exits(0).stdout;
    let tables = Path::new(env!("CARGO_MANIFEST_DIR")).join("../atomscope-api/stand_in");
    for table in ["driver.txt", "runtime.txt"].map(|name| fs::read_to_string(tables.join(name)).unwrap()) {
        let entries =
            table.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.split(' ').nth(2));
        let missing: Vec<_> =
            entries.filter(|entry| *entry != "-" && !exported.contains(&format!(" {entry}\n"))).collect();
        assert_eq!(missing, [""; 0]);
    }
}

#[test]
#[ignore = "needs NVIDIA's nvcc on the PATH"]
fn a_program_from_nvidias_nvcc_is_checked_as_it_is() {
    let project = Project::with(&[]);
    for flag in ["-O3", "-G", "-rdc=true", "--default-stream=per-thread"] {
        build(&project, "nvcc", "nvcc.cu", &["-cudart", "shared", "-arch=sm_90", "-lineinfo", flag]);
        project.atomscope("check -- ./program").exits(0).says(UNSEEN_HOST);
        project.atomscope("check -- ./program racy").exits(FOUND_ERRORS).says("else total += threadIdx.x;");
    }
    build(&project, "nvcc", "nvcc.cu", &["-arch=sm_90"]);
    project.atomscope("check -- ./program").exits(COULD_NOT).says("`nvcc -cudart shared`");
    build(&project, "nvcc", "nvcc.cu", &["-cudart", "shared", "-gencode", "arch=compute_90,code=sm_90"]);
    project.atomscope("check -- ./program").exits(COULD_NOT).says("`nvcc -arch=sm_90`");
}
