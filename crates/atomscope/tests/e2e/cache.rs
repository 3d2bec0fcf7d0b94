//! The cache, when it is shared, interrupted, damaged, full or out of reach.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::harness::{COULD_NOT, Outcome};
use crate::project::Project;

const MAIN: (&str, &str) = ("main.c", "int main() { return VALUE; }");

fn run(project: &Project, value: i32) -> Command {
    let mut command = project.command(&format!("run --backend cpu -DVALUE={value} main.c"));
    command.env("ATOMSCOPE_CACHE", "cache");
    command
}

fn files(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flatten().flat_map(|entry| files(&entry.path())).collect(),
        Err(_) => Vec::from_iter(path.is_file().then(|| path.into())),
    }
}

/// Kills the command, with its compilers, once it has begun to write on a shelf.
fn kill_in_mid_write(project: &Project, shelf: &str) {
    let mut child = run(project, 9).process_group(0).stderr(Stdio::null()).spawn().unwrap();
    let shelf = project.path("cache").join(shelf);
    let is_unfinished = |entry: fs::DirEntry| entry.file_name().to_string_lossy().starts_with(".tmp");
    while child.try_wait().unwrap().is_none() {
        if fs::read_dir(&shelf).into_iter().flatten().flatten().any(is_unfinished) {
            // SAFETY: sending a signal touches no memory. The group is the child's own.
            unsafe { libc::killpg(child.id() as i32, libc::SIGKILL) };
        }
        std::thread::yield_now();
    }
}

#[test]
fn it_survives_kills_parallel_builds_and_damage() {
    let project = &Project::with(&[MAIN]);
    kill_in_mid_write(project, "toolchains");
    kill_in_mid_write(project, "programs");
    fs::remove_dir_all(project.path("cache/toolchains")).unwrap();
    std::thread::scope(|threads| {
        for value in [1, 1, 2, 2] {
            threads.spawn(move || Outcome::of(&mut run(project, value)).exits(value));
        }
    });
    assert_eq!(fs::metadata(project.path("cache")).unwrap().mode() & 0o777, 0o700);

    // By now the cache has noted that its toolchain is intact.
    Outcome::of(&mut run(project, 1)).exits(1);
    let library =
        files(&project.path("cache/toolchains")).into_iter().find(|it| it.ends_with("libatomscope.so"));
    fs::File::options().write(true).open(library.unwrap()).unwrap().write_all(b"gone").unwrap();
    Outcome::of(&mut run(project, 1)).exits(1);

    // The lengths stay, as after a power cut.
    for shelf in ["programs", "entries", "toolchains"] {
        for path in files(&project.path("cache").join(shelf)) {
            let file = fs::File::options().write(true).open(path).unwrap();
            let length = file.metadata().unwrap().len();
            file.set_len(length / 2).and_then(|()| file.set_len(length)).unwrap();
        }
        Outcome::of(&mut run(project, 1)).exits(1);
    }
}

#[test]
fn a_precompiled_prelude_changes_no_object_and_is_renewed() {
    let kernel = "static __device__ int count;\n__global__ void add() { atomicAdd(&count, abs(-1)); }";
    let project = Project::with(&[("add.cu", kernel), ("own/assert.h", "#error the user's own")]);
    let compile = |flags: &str| {
        let mut command = project.command(&format!("cc -c add.cu {flags}"));
        Outcome::of(command.env("ATOMSCOPE_CACHE", "cache"))
    };
    let build = || {
        compile("").exits(0);
        let is_precompiled = |path: &&PathBuf| fs::metadata(path).unwrap().len() > 1 << 20;
        let precompiled = files(&project.path("cache/preludes")).iter().filter(is_precompiled).count();
        (precompiled, fs::read(project.path("add.o")).unwrap())
    };
    let (precompiled, object) = build();
    assert_eq!(precompiled, 0);
    let builds_with = |precompiled| assert!(build() == (precompiled, object.clone()), "{precompiled}");
    builds_with(2);
    builds_with(2);
    compile("-Iown").exits(COULD_NOT).says("the user's own");

    // To clang, a file that was unpacked again has changed.
    for path in files(&project.path("cache/toolchains")) {
        fs::File::open(path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
    }
    builds_with(0);
    builds_with(2);
}

#[test]
fn a_full_cache_keeps_only_what_is_in_use() {
    let project =
        Project::with(&[MAIN, ("cache/toolchains/0123456789abcdef01234567/bin/older-version", "x")]);
    for value in [1, 2] {
        Outcome::of(run(&project, value).env("ATOMSCOPE_CACHE_LIMIT", "0")).exits(value);
    }
    let count = |shelf: &str| fs::read_dir(project.path("cache").join(shelf)).unwrap().count();
    assert_eq!(["toolchains", "programs", "entries"].map(count), [1, 1, 0]);
    Outcome::of(run(&project, 1).env("ATOMSCOPE_CACHE_LIMIT", "big"))
        .exits(COULD_NOT)
        .says("ATOMSCOPE_CACHE_LIMIT");
}

#[test]
fn an_unusable_home_gives_way_to_a_private_temporary_directory() {
    // Nobody can make a directory in a file, not even root.
    let project = Project::with(&[MAIN, ("home", "")]);
    let homeless = || {
        let mut command = run(&project, 3);
        command.env_remove("ATOMSCOPE_CACHE").env_remove("XDG_CACHE_HOME");
        Outcome::of(command.env("HOME", project.path("home")).env("TMPDIR", project.path("")))
    };
    homeless().exits(3);
    let cache =
        project.path(&format!("atomscope-cache-{}", fs::metadata(project.path("home")).unwrap().uid()));
    assert_eq!(fs::metadata(&cache).unwrap().mode() & 0o777, 0o700);

    fs::set_permissions(&cache, Permissions::from_mode(0o770)).unwrap();
    homeless().exits(COULD_NOT).says("is not private");
    fs::set_permissions(&cache, Permissions::from_mode(0o777)).unwrap();
    Outcome::of(run(&project, 3).env("ATOMSCOPE_CACHE", &cache))
        .exits(COULD_NOT)
        .says("every user can write");
}
