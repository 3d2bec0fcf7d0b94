//! The CPU back end. Each module imports only those below it here:
//!
//! | Module | Job |
//! |---|---|
//! | [`device`] | devices and streams; it knows an engine only by its trait |
//! | [`unchecked`], [`checked`] | the two engines, for `run` and `check` |
//! | [`engine`] | the trait, and the tasks that an engine executes |
//! | [`asynchronous`] | what an mbarrier counts and what a bulk copy moves, for both engines |
//! | [`group`] | runs the work-items of one group |
//! | [`kernel`] | loaded code, and one launch of it |
//! | [`host`] | the machine that all this runs on |

mod asynchronous;
mod checked;
mod device;
mod engine;
mod group;
mod host;
mod kernel;
mod matrix;
mod unchecked;

use atomscope_report::session;

pub use checked::host::{calling_back, stored, turn_hooks_on};
pub use checked::{HostStack, Script};

use crate::driver::Driver;
use crate::{Error, Result, Settings};
use engine::Engine;

pub fn start(settings: &Settings) -> Result<Vec<Box<dyn Driver>>> {
    let engine: &'static dyn Engine = match &settings.check {
        Some(check) => {
            let refusal = |error| Error::Refused(format!("this process cannot report to `check`: {error}"));
            session::join().map_err(refusal)?;
            checked::Checked::start(check.clone(), settings.thread_count())?
        }
        None => unchecked::Pool::start(settings.thread_count())?,
    };
    Ok(device::devices(engine, settings))
}
