//! The option strings of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::EXTENSIONS;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("error: invalid option `{0}`")]
pub struct BadOption(String);

const STANDARDS: &[&str] = &["CL1.0", "CL1.1", "CL1.2", "CL2.0", "CL3.0", "CLC++", "CLC++1.0", "CLC++2021"];

/// A linker takes these too, and is free to ignore them.
const MATH: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-no-signed-zeros",
    "-cl-unsafe-math-optimizations",
    "-cl-finite-math-only",
    "-cl-fast-relaxed-math",
];
const FOR_CLANG: &[&str] = &["-w", "-cl-mad-enable", "-cl-single-precision-constant"];

/// These allow something that we don't use, or ask for what we always do.
const IGNORED: &[&str] = &[
    "-cl-no-subgroup-ifp",
    "-cl-fp32-correctly-rounded-divide-sqrt",
    "-cl-kernel-arg-info",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-g",
    "-O0",
    "-O1",
    "-O2",
    "-O3",
];
/// Tuning for one vendor's compiler, which programs often pass to all.
const IGNORED_PREFIXES: &[&str] = &["-cl-nv-", "-cl-intel-"];

/// Compiler options.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    /// As `-cl-std=` spells it.
    pub standard: String,
    /// The extensions that `-cl-ext=-NAME` has taken away.
    pub without: Vec<String>,
    pub include_directories: Vec<PathBuf>,
    /// The rest, as clang takes them.
    pub flags: Vec<String>,
}

impl Options {
    pub fn parse(text: &str) -> Result<Self, BadOption> {
        Self::from_words(split(text)?)
    }

    pub fn from_words(words: impl IntoIterator<Item = String>) -> Result<Self, BadOption> {
        let (without, include_directories, flags) = Default::default();
        let mut options = Self { standard: "CL1.2".into(), without, include_directories, flags };
        let mut words = words.into_iter();
        while let Some(mut word) = words.next() {
            if ["-D", "-U", "-I"].contains(&word.as_str()) {
                word += &words.next().filter(|value| !value.is_empty()).ok_or(BadOption(word.clone()))?;
            }
            options.add(&word).ok_or(BadOption(word))?;
        }
        Ok(options)
    }

    fn add(&mut self, word: &str) -> Option<()> {
        let defines = word.starts_with("-D") || word.starts_with("-U");
        // With a comma, `-W` hands options to another tool.
        let warning = word.starts_with("-W") && !word.contains(',');
        if let Some(standard) = word.strip_prefix("-cl-std=") {
            self.standard = STANDARDS.iter().find(|known| known.eq_ignore_ascii_case(standard))?.to_string();
        } else if let Some(changes) = word.strip_prefix("-cl-ext=") {
            for change in changes.split(',') {
                let (sign, name) =
                    change.split_at_checked(1).filter(|split| EXTENSIONS.contains(&split.1))?;
                self.without.retain(|other| other != name);
                match sign {
                    "-" => self.without.push(name.into()),
                    "+" => {}
                    _ => return None,
                }
            }
        } else if let Some(directory) = word.strip_prefix("-I") {
            self.include_directories.push(directory.into());
        } else if defines || warning || MATH.contains(&word) || FOR_CLANG.contains(&word) {
            self.flags.push(word.into());
        } else if !is_ignored(word) {
            return None;
        }
        Some(())
    }
}

fn is_ignored(word: &str) -> bool {
    IGNORED.contains(&word) || IGNORED_PREFIXES.iter().any(|prefix| word.starts_with(prefix))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LinkOptions {
    pub creates_library: bool,
}

impl LinkOptions {
    pub fn parse(text: &str) -> Result<Self, BadOption> {
        let words = split(text)?;
        let creates_library = words.iter().any(|word| word == "-create-library");
        let allowed = |word: &str| match word {
            "-create-library" | "-enable-link-options" => creates_library,
            _ => MATH.contains(&word) || is_ignored(word),
        };
        match words.into_iter().find(|word| !allowed(word)) {
            Some(word) => Err(BadOption(word)),
            None => Ok(Self { creates_library }),
        }
    }
}

/// Splits at white space outside double quotes, which are dropped unless a backslash precedes them.
fn split(text: &str) -> Result<Vec<String>, BadOption> {
    let mut words = Vec::new();
    let (mut word, mut quoted) = (None::<String>, false);
    let mut characters = text.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '"' => {
                quoted = !quoted;
                word.get_or_insert_default();
            }
            '\\' => word
                .get_or_insert_default()
                .push(characters.next_if(|next| "\" ".contains(*next)).unwrap_or('\\')),
            _ if character.is_whitespace() && !quoted => words.extend(word.take()),
            _ => word.get_or_insert_default().push(character),
        }
    }
    if quoted {
        return Err(BadOption(word.unwrap_or_default()));
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_may_be_attached_separate_or_quoted() {
        let options = Options::parse(r#" -D A=1 -DB="x y" -DC=\"z\" -I "my dir" -cl-std=cl3.0 -g"#).unwrap();
        assert_eq!(options.flags, ["-DA=1", "-DB=x y", "-DC=\"z\""]);
        assert_eq!(options.include_directories, [PathBuf::from("my dir")]);
        assert_eq!(options.standard, "CL3.0");
    }

    #[test]
    fn a_bad_option_is_named() {
        for word in ["-fplugin=x", "-cl-std=CL9.9", "-D", "-Wl,x", "-cl-ext=+cl_khr_gl_sharing", "file.cl"] {
            assert_eq!(Options::parse(word), Err(BadOption(word.into())));
        }
        assert!(Options::parse("-DA=\"open").is_err());
    }

    #[test]
    fn link_options_for_libraries_need_a_library() {
        assert!(LinkOptions::parse("-enable-link-options -create-library").unwrap().creates_library);
        assert!(LinkOptions::parse("-enable-link-options").is_err());
        assert!(LinkOptions::parse("-DA").is_err());
    }
}

#[cfg(test)]
mod properties {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn quoted_words_come_back(words in prop::collection::vec("[a é\t\"-]{0,6}", 0..5)) {
            let quoted: Vec<_> = words.iter().map(|word| format!("\"{}\"", word.replace('"', "\\\""))).collect();
            prop_assert_eq!(split(&quoted.join(" \n")), Ok(words));
        }

        #[test]
        fn clang_is_given_only_flags_of_known_kinds(text in r#"(-[DUIW]|-cl-ext=|-cl-std=|-w|[ ,+"\\aé-]){0,8}"#) {
            for flag in Options::parse(&text).map(|options| options.flags).unwrap_or_default() {
                prop_assert!(["-D", "-U", "-W", "-w"].iter().any(|kind| flag.starts_with(kind)), "{flag}");
            }
        }
    }
}
