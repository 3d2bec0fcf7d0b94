//! The whole command line: with the flags that come from variables and response files.

use super::persona::Persona;
use crate::failure::{Context, Failure, Result};

/// Response files may name each other, but not for ever.
const MAX_DEPTH: usize = 16;

pub fn complete(arguments: Vec<String>, persona: Persona) -> Result<Vec<String>> {
    let from = |names: &[&str]| {
        let words = names.iter().map(|name| split(&std::env::var(name).unwrap_or_default(), name));
        words.collect::<Result<Vec<_>>>().map(|lists| lists.concat())
    };
    let (before, after) = persona.variables();
    expand([from(before)?, arguments, from(after)?].concat(), 0)
}

fn expand(arguments: Vec<String>, depth: usize) -> Result<Vec<String>> {
    let (mut expanded, mut arguments) = (Vec::new(), arguments.into_iter());
    while let Some(argument) = arguments.next() {
        let (flag, value) =
            argument.split_once('=').map_or((&*argument, None), |(flag, value)| (flag, Some(value)));
        let files: Vec<String> = if let Some(file) = argument.strip_prefix('@') {
            vec![file.into()]
        } else if matches!(flag, "--options-file" | "-optf") {
            let list = value.map(String::from).or_else(|| arguments.next());
            let list = list.ok_or_else(|| Failure::Usage(format!("{flag} needs a value")))?;
            list.split(',').map(String::from).collect()
        } else {
            expanded.push(argument);
            continue;
        };
        for file in files {
            if depth == MAX_DEPTH {
                return Err(Failure::Usage(format!("the response file {file} includes itself")));
            }
            let text = std::fs::read_to_string(&file).or_cannot(format_args!("read {file}"))?;
            expanded.extend(expand(split(&text.replace("\r\n", "\n"), &file)?, depth + 1)?);
        }
    }
    Ok(expanded)
}

fn split(text: &str, origin: &str) -> Result<Vec<String>> {
    shlex::split(text).ok_or_else(|| Failure::Usage(format!("{origin} has a quote that is not closed")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn response_files_nest_and_quote() {
        let directory = tempfile::tempdir().unwrap();
        let [outer, inner] = ["outer", "inner"].map(|name| directory.path().join(name).display().to_string());
        std::fs::write(&outer, format!("-I\"my headers\"\r\n@{inner}")).unwrap();
        std::fs::write(&inner, "-DA=1").unwrap();
        let line = vec!["--options-file".into(), outer.clone(), "a.cu".into()];
        assert_eq!(expand(line.clone(), 0).unwrap(), ["-Imy headers", "-DA=1", "a.cu"]);
        std::fs::write(&inner, format!("-optf={outer}")).unwrap();
        assert!(expand(line, 0).unwrap_err().to_string().contains("includes itself"));
    }
}
