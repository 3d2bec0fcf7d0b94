//! Tells a check about the calls that an API rejected, which it could therefore not check.

use atomscope_report::{Gap, session};
use atomscope_runtime::Device;

use super::context;

/// Few programs test a launch's status, so a kernel that never ran would pass for a clean one.
pub fn report_launch(device: &Device, kernel: Option<&str>, why: &str) {
    if is_worth_reporting(device) {
        session::incomplete(Gap::RejectedLaunch { kernel, why });
    }
}

/// Reports a failed call on the thread's device if its name says that it is a copy, a fill or a free.
/// That is how an overlong copy or a second free shows.
pub fn report_call(name: &str, why: &str) {
    if ["Memcpy", "Memset", "Free"].iter().any(|word| name.contains(word))
        && context::current().is_ok_and(|slot| is_worth_reporting(&slot.device))
    {
        session::incomplete(Gap::RejectedCall { function: name, why });
    }
}

/// A device's fault rejects every later call, and has been reported already.
fn is_worth_reporting(device: &Device) -> bool {
    device.is_checked() && device.status().is_ok()
}
