//! Threads for host callbacks. One may block, so there are as many as have ever run at once.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Mutex};

use super::Task;
use crate::sync::lock;
use crate::{Error, Result};

type Callback = Box<dyn FnOnce(Result<()>) -> Result<()> + Send>;
type Call = (Arc<Task>, Callback);

static IDLE: Mutex<Vec<Sender<Call>>> = Mutex::new(Vec::new());

/// Runs the callback, then finishes its task.
pub fn call(task: Arc<Task>, callback: Callback) {
    let idle = lock(&IDLE).pop();
    let Some(helper) = idle.or_else(spawn) else {
        return task.finish(Err(Error::OutOfResources("no thread can be started for a callback".into())));
    };
    // A helper holds a sender of its own, so it never hangs up.
    _ = helper.send((task, callback));
}

fn spawn() -> Option<Sender<Call>> {
    let (sender, receiver) = channel::<Call>();
    let own = sender.clone();
    let serve = move || {
        for (task, callback) in receiver {
            let outcome = callback(task.device.status());
            lock(&IDLE).push(own.clone());
            task.finish(outcome);
        }
    };
    std::thread::Builder::new().name("atomscope-host".into()).stack_size(8 << 20).spawn(serve).ok()?;
    Some(sender)
}
