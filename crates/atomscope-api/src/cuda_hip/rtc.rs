//! hiprtc. Its code objects are our own bundles, which `module.rs` loads.

use std::ffi::{CStr, CString, OsStr, OsString, c_char};
use std::os::unix::ffi::OsStringExt;
use std::sync::{Arc, Mutex};

use atomscope_atomics::lowering::SiteFlags;
use atomscope_atomics::{Target, Vendor};
use atomscope_image::float_flags::{FloatFlags, Spelling};
use atomscope_image::rtc::Build;
use atomscope_image::{Bundle, Cache, CodeKind, CompileError, GivenFile, Language, Toolchain};

use super::entry::{Out, Text};
use super::error::Error;
use crate::common::context::Context;
use crate::common::handles::{Handle, Table};
use crate::common::refusal::{refuse, refuse_on_panic};
use crate::common::{lock, prebuilds_ptx};

static PROGRAMS: Table<Arc<Mutex<Program>>> = Table::new();

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
enum Status {
    Success = 0,
    InvalidInput = 3,
    InvalidProgram = 4,
    InvalidOption = 5,
    Compilation = 6,
    NameAfterCompilation = 8,
    NameBeforeCompilation = 9,
    UnknownName = 10,
}

const STATUS_NAMES: [&CStr; 12] = [
    c"HIPRTC_SUCCESS",
    c"HIPRTC_ERROR_OUT_OF_MEMORY",
    c"HIPRTC_ERROR_PROGRAM_CREATION_FAILURE",
    c"HIPRTC_ERROR_INVALID_INPUT",
    c"HIPRTC_ERROR_INVALID_PROGRAM",
    c"HIPRTC_ERROR_INVALID_OPTION",
    c"HIPRTC_ERROR_COMPILATION",
    c"HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE",
    c"HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION",
    c"HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION",
    c"HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID",
    c"HIPRTC_ERROR_INTERNAL_ERROR",
];

/// Options that clang's front end takes as they are, and those among them that may have a separate value.
const PASSED_ON: [&str; 8] = ["-D", "-U", "-I", "-i", "-std=", "-W", "-w", "-ferror-limit="];
const WITH_VALUE: [&str; 5] = ["-D", "-U", "-I", "-isystem", "-include"];
/// Options about speed or debugging, which change no result here.
const IGNORED: [&str; 4] = ["-O", "-g", "-fno-gpu-rdc", "--gpu-max-threads-per-block="];

type Result<T = ()> = std::result::Result<T, Status>;

/// # Safety
/// `texts` is null, or has `count` elements.
unsafe fn read_all(texts: *const Text, count: i32) -> Result<Vec<OsString>> {
    let count = usize::try_from(count).ok().filter(|&count| count == 0 || !texts.is_null());
    // SAFETY: the caller's promise.
    let read = |index| unsafe { *texts.add(index) }.bytes().ok_or(Status::InvalidInput);
    (0..count.ok_or(Status::InvalidInput)?).map(read).collect()
}

struct Program {
    source: GivenFile,
    headers: Vec<GivenFile>,
    name_expressions: Vec<OsString>,
    log: String,
    compiled: Option<Compiled>,
}

struct Compiled {
    code: Vec<u8>,
    /// One for each name expression.
    symbols: Vec<CString>,
}

impl Program {
    fn compile(&mut self, options: &[OsString]) -> Result {
        self.compiled = None;
        let (flags, target) = read_options(options).map_err(|problem| {
            self.log = format!("error: {problem}\n");
            Status::InvalidOption
        })?;
        let build = Build {
            language: atomscope_image::Language::Hip,
            source: self.source.clone(),
            headers: self.headers.clone(),
            flags,
            name_expressions: self.name_expressions.clone(),
            target: target.unwrap_or_else(device_target),
        };
        let toolchain = Toolchain::from_environment().unwrap_or_else(|| {
            refuse("hiprtc needs the compiler: start the program with `atomscope run -- PROGRAM`")
        });
        let cache = Cache::open().unwrap_or_else(|error| refuse(&format!("cannot open the cache: {error}")));
        let outcome = build.run(&toolchain, &cache).and_then(|reply| {
            if prebuilds_ptx() {
                toolchain.derive(&cache, &reply.bundles[0].image, CodeKind::Ptx)?;
            }
            Ok(reply)
        });
        match outcome {
            Ok(reply) => {
                let symbols =
                    reply.symbols.into_iter().map(|symbol| CString::new(symbol).unwrap_or_default());
                self.compiled =
                    Some(Compiled { code: Bundle::encode(&reply.bundles), symbols: symbols.collect() });
                self.log = reply.log;
                Ok(())
            }
            Err(CompileError::Rejected(log)) => {
                self.log = log;
                Err(Status::Compilation)
            }
            Err(ours) => refuse(&ours.to_string()),
        }
    }

    fn code(&self) -> Result<&[u8]> {
        Ok(&self.compiled.as_ref().ok_or(Status::InvalidProgram)?.code)
    }

    /// Valid until the program is compiled again or destroyed.
    fn symbol(&self, expression: &OsStr) -> Result<*const c_char> {
        let compiled = self.compiled.as_ref().ok_or(Status::NameBeforeCompilation)?;
        let index = self.name_expressions.iter().position(|known| known == expression);
        Ok(compiled.symbols[index.ok_or(Status::UnknownName)?].as_ptr())
    }
}

fn device_target() -> Target {
    match Context::get().map_err(Error::from) {
        Ok(context) => context.target(Language::Hip),
        Err(Error::Refused(reason)) => refuse(&reason),
        Err(Error::Code(code)) => refuse(&format!("hiprtc has no device to compile for: {code:?}")),
    }
}

/// Clang's flags, and the target if one is named.
fn read_options(options: &[OsString]) -> std::result::Result<(Vec<OsString>, Option<Target>), String> {
    let (mut flags, mut target, mut options) = (Vec::new(), None, options.iter());
    while let Some(given) = options.next() {
        // The text only says which option it is. Clang gets the bytes.
        let option = given.to_string_lossy();
        let flag = if option.starts_with("--std=") { &option[1..] } else { &option[..] };
        let is_among = |prefixes: &[&str]| prefixes.iter().any(|prefix| flag.starts_with(prefix));
        if let Some(("--offload-arch" | "--gpu-architecture", chip)) = flag.split_once('=') {
            let named = chip.split(':').next().and_then(Target::from_name);
            let named = named.filter(|named| named.vendor() == Some(Vendor::Amd));
            target = Some(named.ok_or_else(|| format!("atomscope has no AMD target `{chip}`"))?);
        } else if is_among(&PASSED_ON) || flag.contains("atomic") && SiteFlags::default().read(flag) {
            flags.push(given.clone());
            flags.extend(WITH_VALUE.contains(&flag).then(|| options.next().cloned().unwrap_or_default()));
        } else if FloatFlags::spelling(flag) == Some(Spelling::Clang) {
            flags.push(flag.into());
        } else if !flag.is_empty() && !is_among(&IGNORED) {
            return Err(format!("atomscope's hiprtc does not support the option `{option}`"));
        }
    }
    Ok((flags, target))
}

fn enter(body: impl FnOnce() -> Result) -> Status {
    refuse_on_panic("hiprtc", body).err().unwrap_or(Status::Success)
}

fn with(program: Handle, body: impl FnOnce(&mut Program) -> Result) -> Status {
    enter(|| body(&mut lock(&*PROGRAMS.get(program).or(Err(Status::InvalidProgram))?)))
}

fn give<T>(out: Out<T>, value: T) -> Result {
    out.set(value).or(Err(Status::InvalidInput))
}

/// # Safety
/// `buffer` is null, or has room for the bytes.
unsafe fn copy_out(buffer: *mut u8, bytes: &[u8]) -> Result {
    if buffer.is_null() {
        return Err(Status::InvalidInput);
    }
    // SAFETY: the caller's promise.
    unsafe { buffer.copy_from(bytes.as_ptr(), bytes.len()) };
    Ok(())
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetErrorString(status: i32) -> *const c_char {
    STATUS_NAMES.get(status as usize).unwrap_or(&c"Invalid HIPRTC error code").as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcVersion(major: Out<i32>, minor: Out<i32>) -> Status {
    enter(|| give(major, 9).and(give(minor, 0)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCreateProgram(
    program: Out<Handle>,
    text: Text,
    name: Text,
    header_count: i32,
    header_texts: *const Text,
    header_names: *const Text,
) -> Status {
    enter(|| {
        let path = name.bytes().filter(|name| !name.is_empty()).unwrap_or_else(|| "hiprtc-program".into());
        let source =
            GivenFile { path: path.into(), bytes: text.bytes().ok_or(Status::InvalidInput)?.into_vec() };
        // SAFETY: the API's rule is that both arrays have this many elements.
        let (names, texts) =
            unsafe { (read_all(header_names, header_count)?, read_all(header_texts, header_count)?) };
        let header =
            |(path, text): (OsString, OsString)| GivenFile { path: path.into(), bytes: text.into_vec() };
        let headers = names.into_iter().zip(texts).map(header).collect();
        let new =
            Program { source, headers, name_expressions: Vec::new(), log: String::new(), compiled: None };
        program.fill(|| Ok(PROGRAMS.insert(Arc::new(new.into())))).or(Err(Status::InvalidProgram))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcDestroyProgram(program: Option<&mut Handle>) -> Status {
    enter(|| {
        PROGRAMS.remove(std::mem::take(program.ok_or(Status::InvalidInput)?)).or(Err(Status::InvalidProgram))
    })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcAddNameExpression(program: Handle, expression: Text) -> Status {
    with(program, |program| {
        if program.compiled.is_some() {
            return Err(Status::NameAfterCompilation);
        }
        program.name_expressions.push(expression.bytes().ok_or(Status::InvalidInput)?);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcCompileProgram(program: Handle, count: i32, options: *const Text) -> Status {
    // SAFETY: the API's rule is that the array has this many elements.
    with(program, |program| program.compile(&unsafe { read_all(options, count)? }))
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetLoweredName(program: Handle, expression: Text, symbol: Out<*const c_char>) -> Status {
    with(program, |program| give(symbol, program.symbol(&expression.bytes().ok_or(Status::InvalidInput)?)?))
}

/// An empty log has no size, and any other counts its final zero.
fn log_bytes(program: &Program) -> Vec<u8> {
    program.log.bytes().chain((!program.log.is_empty()).then_some(0)).collect()
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetProgramLogSize(program: Handle, bytes: Out<usize>) -> Status {
    with(program, |program| give(bytes, log_bytes(program).len()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetProgramLog(program: Handle, buffer: *mut u8) -> Status {
    // SAFETY: the API's rule is that the buffer has the log's size.
    with(program, |program| unsafe { copy_out(buffer, &log_bytes(program)) })
}

#[unsafe(no_mangle)]
extern "C" fn hiprtcGetCodeSize(program: Handle, bytes: Out<usize>) -> Status {
    with(program, |program| give(bytes, program.code()?.len()))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn hiprtcGetCode(program: Handle, buffer: *mut u8) -> Status {
    // SAFETY: the API's rule is that the buffer has the code's size.
    with(program, |program| unsafe { copy_out(buffer, program.code()?) })
}
