//! What `--help` says after the options, and shell completions.

use clap::CommandFactory;
use clap_complete::Shell;

use crate::args::Cli;

macro_rules! exit_status {
    () => {
        "\n\nExit status: 66 if an error was found, 125 if atomscope could not do the job, 2 for bad usage,\n\
         and otherwise the program's own. In place of 0, `check` gives 125 if nothing was checked or the\n\
         check is incomplete, unless `--allow incomplete` is given."
    };
}

macro_rules! chip_flags {
    () => {
        "Clang's flags that change the answer on AMD chips count too:
  -munsafe-fp-atomics  -fatomic-ignore-denormal-mode  -fgpu-flush-denormals-to-zero  -cl-denorms-are-zero
  -fatomic-fine-grained-memory  -fatomic-remote-memory  -mwavefrontsize64, and their -fno- and -mno- forms"
    };
}

pub const CHIP_FLAGS: &str = chip_flags!();

pub const OVERVIEW: &str = concat!(
    "Examples:
  atomscope check kernel.cu        # find races, with no GPU
  atomscope run kernel.hip -- 64   # run it, on an NVIDIA GPU if there is one
  atomscope explain kernel.cl      # native, CAS loop or missing: each atomic on each chip
  make NVCC='atomscope cc'         # build a project with no vendor SDK",
    exit_status!()
);

pub const RUN: &str = concat!(
    "Examples:
  atomscope run main.cu util.cpp -I include -- 1000
  atomscope run --backend cpu --target gfx90a scan.hip
  atomscope run --deterministic train.cu   # float atomic sums give the same bits each time
  atomscope run --target dav-2201 histogram.asc
  atomscope run -- ./opencl-app --size 64",
    exit_status!()
);

pub const CHECK: &str = concat!(
    "Examples:
  atomscope check lock.cu
  atomscope check --kernel 'reduce*' --schedules 3 main.hip -- 1000
  atomscope check -- python app.py
  atomscope check --deny warnings --sarif findings.sarif -- ctest",
    exit_status!()
);

pub const TOOLKIT: &str = "Example:
  atomscope toolkit kit   # then `. kit/env.sh`, and cmake or make as usual";

pub const EXPLAIN: &str = concat!(
    chip_flags!(),
    "\n\nExamples:
  atomscope explain reduce.cu
  atomscope explain --target gfx90a -munsafe-fp-atomics --emit amdgcn sum.hip
  atomscope explain --format html -o atomics.html -I include kernels.cl"
);

pub const TARGETS: &str = concat!(
    chip_flags!(),
    "\n\nExamples:
  atomscope targets
  atomscope targets gfx90a -munsafe-fp-atomics"
);

pub const COMPLETIONS: &str = "Examples:
  atomscope completions bash > ~/.local/share/bash-completion/completions/atomscope
  atomscope completions zsh > ~/.zfunc/_atomscope
  atomscope completions fish > ~/.config/fish/completions/atomscope.fish";

pub fn completions(shell: Shell) -> String {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "atomscope", &mut script);
    String::from_utf8_lossy(&script).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_example_is_a_valid_command() {
        let all = [OVERVIEW, RUN, CHECK, TOOLKIT, EXPLAIN, TARGETS, COMPLETIONS].join("\n");
        let examples: Vec<&str> = all.lines().filter(|line| line.starts_with("  atomscope ")).collect();
        assert!(examples.len() > 15);
        for example in examples {
            let words = shlex::split(example.split('>').next().unwrap()).unwrap();
            let outcome = crate::args::try_parse(words.into_iter().map(Into::into));
            assert!(outcome.is_ok(), "{example}: {outcome:?}");
        }
    }
}
