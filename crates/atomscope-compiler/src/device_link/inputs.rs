//! Finds the relocatable device code among a linker's arguments.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use atomscope_image::Toolchain;
use atomscope_image::relocatable::{SECTION, Unit};
use object::read::archive::ArchiveFile;
use object::{Object, ObjectKind, ObjectSection, ObjectSymbol};

use crate::Error;
use crate::object::{HANDLE_SYMBOL, IMAGE_SYMBOL};

pub struct Input {
    pub name: String,
    pub is_member: bool,
    /// At least one.
    pub units: Vec<Unit>,
    /// The symbols that its host code needs from the device link. A file of device functions has none.
    pub wanted: Vec<String>,
}

#[derive(Default)]
struct Found {
    inputs: Vec<Input>,
    /// By an earlier device link.
    defined: HashSet<String>,
}

/// Loose objects, then every member of every archive: the host's symbols don't tell which of them kernels
/// need. A file that cannot be read is left for the linker to report.
pub fn gather(toolchain: &Toolchain, arguments: &[String]) -> Result<Vec<Input>, Error> {
    let mut found = Found::default();
    for path in files(arguments) {
        let Ok(bytes) = std::fs::read(&path) else { continue };
        let Ok(archive) = ArchiveFile::parse(&*bytes) else {
            found.add(toolchain, path.display().to_string(), false, &bytes)?;
            continue;
        };
        for member in archive.members().map_while(Result::ok) {
            let name = String::from_utf8_lossy(member.name());
            let outside =
                member.is_thin().then(|| std::fs::read(path.with_file_name(&*name)).unwrap_or_default());
            let content = outside.as_deref().or(member.data(&*bytes).ok()).unwrap_or_default();
            found.add(toolchain, format!("{}({name})", path.display()), true, content)?;
        }
    }
    let Found { mut inputs, defined } = found;
    inputs.retain(|input| !input.wanted.iter().any(|symbol| defined.contains(symbol)));
    inputs.sort_by_key(|input| input.is_member);
    Ok(inputs)
}

impl Found {
    fn add(
        &mut self,
        toolchain: &Toolchain,
        name: String,
        is_member: bool,
        bytes: &[u8],
    ) -> Result<(), Error> {
        let file = object::File::parse(bytes).ok().filter(|file| file.kind() == ObjectKind::Relocatable);
        let Some(file) = file else { return Ok(()) };
        let mut wanted = Vec::new();
        for symbol in file.symbols().filter(|symbol| symbol.is_global()) {
            let is_ours = |name: &&str| name.starts_with(IMAGE_SYMBOL) || name.starts_with(HANDLE_SYMBOL);
            let name = symbol.name().ok().filter(is_ours).map(String::from);
            if symbol.is_undefined() { wanted.extend(name) } else { self.defined.extend(name) }
        }
        let Some(section) = file.section_by_name(SECTION) else { return Ok(()) };
        let units = section.data().ok().and_then(|data| Unit::decode_all(data, toolchain.key()));
        let units = units.filter(|units| !units.is_empty()).ok_or_else(|| {
            Error::Source(format!(
                "error: {name} has relocatable device code from another build of atomscope: compile it again\n"
            ))
        })?;
        // Builds name an archive twice to resolve a cycle.
        if self.inputs.iter().all(|known| known.units != units) {
            self.inputs.push(Input { name, is_member, units, wanted });
        }
        Ok(())
    }
}

/// The paths that are named, and the archives that `-l` finds through `-L`.
fn files(arguments: &[String]) -> Vec<PathBuf> {
    let directories: Vec<&Path> =
        arguments.iter().filter_map(|argument| argument.strip_prefix("-L")).map(Path::new).collect();
    let library = |name: &str| {
        let candidates = match name.strip_prefix(':') {
            Some(file) => vec![file.to_owned()],
            None => vec![format!("lib{name}.so"), format!("lib{name}.a")],
        };
        let in_directory = |directory: &&Path| {
            let present: Vec<_> =
                candidates.iter().map(|file| directory.join(file)).filter(|path| path.is_file()).collect();
            let only_static = arguments.iter().any(|argument| argument.contains("-Bstatic"));
            if only_static { present.last().cloned() } else { present.first().cloned() }
        };
        directories.iter().find_map(in_directory)
    };
    let paths = arguments.iter().flat_map(|argument| match argument.strip_prefix("-Wl,") {
        Some(list) => list.split(',').collect(),
        None => vec![&**argument],
    });
    let path = |argument: &str| match argument.strip_prefix("-l") {
        Some(name) => library(name),
        None => (!argument.starts_with('-')).then(|| argument.into()),
    };
    let is_shared = |path: &PathBuf| path.extension().is_some_and(|extension| extension == "so");
    paths.filter_map(path).filter(|path| !is_shared(path)).collect()
}
