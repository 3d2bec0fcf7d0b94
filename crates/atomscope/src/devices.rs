//! `atomscope devices`.

use atomscope_runtime::{Device, Error, Runtime};

use crate::failure::{Context, Result};

/// One line a device, or one that says why a back end has none.
pub fn describe() -> Result<String> {
    let runtime = Runtime::global().or_cannot("read the settings")?;
    let mut lines = Vec::new();
    for (backend, devices) in [("cpu", runtime.cpu_devices()), ("nvidia", runtime.nvidia_devices())] {
        match devices {
            Ok(devices) => {
                let line =
                    |(index, device)| format!("{:<9} {}", format!("{backend}:{index}"), details(device));
                lines.extend(devices.iter().enumerate().map(line));
            }
            Err(Error::NoDevice(reason)) => lines.push(format!("{backend:<9} none: {reason}")),
            Err(reason) => lines.push(format!("{backend:<9} none: {reason}")),
        }
    }
    Ok(lines.join("\n"))
}

fn details(device: &Device) -> String {
    let properties = device.properties();
    let (name, units) = (&properties.name, properties.multiprocessors);
    let memory = properties.memory_bytes as f64 / f64::from(1 << 30);
    match properties.compute_capability {
        Some((major, minor)) => {
            format!(
                "{name} (sm_{major}{minor}), {units} multiprocessors, {memory:.1} GiB; runs targets of 32 lanes"
            )
        }
        None => format!("{name}, {units} multiprocessors, {memory:.1} GiB; runs and checks every target"),
    }
}
