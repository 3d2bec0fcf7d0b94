//! Brings version 1 images up to date. Programs carry their images, so those must keep working.
//!
//! That version's device library had one marker for every event, which took the event's number and six
//! words. It also held the code for each back end's copies and local memory, and asked which to use. Once
//! that question has its answer, what remains is what lowering makes of today's markers.
//!
//! This is the only place that knows the old names and numbers. A newer image has none of them.

use atomscope_image::ascend::{EventKind, Extra};

use super::{Backend, atomics, events, extra, local_memory};
use crate::Error;
use crate::ir::{Builder, Module, Value};
use crate::sites::Sites;

/// By their old numbers. The words of each were today's fields, in the same order.
const EVENTS: [EventKind; 14] = {
    use EventKind::*;
    [
        SetMode, Copy, Read, Write, Signal, Await, Barrier, Guard, ShortCopy, Fault, SimtStart, End, Atomic,
        Setter,
    ]
};

/// By their old numbers, those that the library read.
const EXTRAS: [Extra; 5] =
    [Extra::TilingKey, Extra::LocalStart, Extra::NearBytes, Extra::Spill, Extra::SpillSlots];

pub fn run(module: Module, backend: Backend, sites: &mut Sites) -> Result<(), Error> {
    for call in module.calls_of("__atomscope_core_backend") {
        call.replace_with(Value::u32(match backend {
            Backend::Cpu => 0,
            Backend::Checked => 1,
            Backend::Gpu => 2,
        }));
    }
    for call in module.calls_of("__atomscope_core_extra") {
        call.replace_with(extra(&Builder::before(call), look_up(&EXTRAS, call.operand(0))?));
    }
    for call in module.calls_of("atomscope.core_event") {
        let arguments = call.arguments();
        let (site, words) = (constant(arguments[0])?, &arguments[2..]);
        let kind = match look_up(&EVENTS, arguments[1])? {
            // A SIMT call ended with a start of no threads.
            EventKind::SimtStart if words[0].is_zero() => EventKind::SimtEnd,
            kind => kind,
        };
        events::replace_call(call, kind, site, words);
    }
    if let Some(update) = module.function("__atomscope_core_update") {
        update.set_name(atomics::UPDATE);
    }
    // This returned its argument, a buffer's address that the library had worked out.
    let buffers = module.calls_of("__atomscope_core_local");
    if backend == Backend::Gpu && !buffers.is_empty() {
        local_memory::allow_spilled_atomics(sites);
    }
    buffers.into_iter().for_each(|call| call.replace_with(call.operand(0)));
    Ok(())
}

fn unknown_marker() -> Error {
    Error::Internal("a version 1 image has a marker that its library never made".into())
}

fn constant(number: Value) -> Result<u32, Error> {
    number.as_int().map(|number| number as u32).ok_or_else(unknown_marker)
}

fn look_up<T: Copy>(table: &[T], number: Value) -> Result<T, Error> {
    table.get(constant(number)? as usize).copied().ok_or_else(unknown_marker)
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = r#"
        declare i32 @__atomscope_core_backend()
        declare i64 @__atomscope_core_extra(i32)
        declare ptr @__atomscope_core_local(ptr)
        declare void @__atomscope_core_update(i32, i32, ptr, i32)
        declare i64 @atomscope.core_event(i32, i32, i64, i64, i64, i64, i64, i64)
        define i64 @kernel(ptr %start) {
            %backend = call i32 @__atomscope_core_backend()
            %key = call i64 @__atomscope_core_extra(i32 0)
            %buffer = call ptr @__atomscope_core_local(ptr %start)
            call void @__atomscope_core_update(i32 1292, i32 4, ptr %buffer, i32 %backend)
            call i64 @atomscope.core_event(i32 7, i32 10, i64 64, i64 0, i64 0, i64 0, i64 0, i64 0)
            call i64 @atomscope.core_event(i32 8, i32 10, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0)
            %skip = call i64 @atomscope.core_event(i32 9, i32 3, i64 256, i64 8, i64 4, i64 1, i64 0, i64 0)
            ret i64 %skip
        }"#;

    fn migrated(text: &str) -> Result<String, Error> {
        let module = Module::parse(text.as_bytes())?;
        run(module, Backend::Gpu, &mut Sites { files: Vec::new(), sites: Vec::new() })?;
        Ok(module.text())
    }

    #[test]
    fn each_old_marker_takes_its_new_form() {
        let text = migrated(OLD).unwrap();
        let body: Vec<&str> = text.lines().filter_map(|line| line.strip_prefix("  ")).collect();
        let expected = [
            "%1 = call i64 @atomscope.query(i32 10, i32 0)",
            "call void @atomscope.dma_update(i32 1292, i32 4, ptr %start, i32 2)",
            "%2 = call i64 @atomscope.event.simt_start(i32 7, i64 64)",
            "%3 = call i64 @atomscope.event.simt_end(i32 8)",
            "%4 = call i64 @atomscope.event.write(i32 9, i64 256, i64 8, i64 4, i64 1, i64 0)",
            "ret i64 %4",
        ];
        assert_eq!(body, expected);
        assert_eq!(migrated(&text).unwrap(), text, "a second migration changes nothing");
    }

    #[test]
    fn an_event_that_never_existed_is_an_error() {
        assert!(migrated(&OLD.replace("i32 9, i32 3", "i32 9, i32 14")).is_err());
    }
}
