//! A directory of files to run the bare command in.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::harness::{self, Outcome};

pub struct Project(tempfile::TempDir);

impl Project {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let project = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_slice(&fs::read(self.path(name)).unwrap()).unwrap()
    }

    /// The command, with arguments that hold no spaces.
    pub fn command(&self, line: &str) -> Command {
        let mut command = harness::atomscope();
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    pub fn atomscope(&self, line: &str) -> Outcome {
        Outcome::of(&mut self.command(line))
    }
}
