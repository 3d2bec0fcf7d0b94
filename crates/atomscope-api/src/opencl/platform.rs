//! The one platform, and its list of devices.

use std::sync::{Arc, LazyLock};

use atomscope_atomics::Target;
use atomscope_image::Language;
use atomscope_image::opencl::EXTENSIONS;
use atomscope_report::session;
use atomscope_runtime::Runtime;
use opencl_sys::*;

use super::device::Device;
use super::handle::{self, Handle, Object};
use super::info::{Info, Versioned, info, version};
use super::pointers::Output;
use super::{Result, require};

pub const NAME: &str = "atomscope";
pub const PROFILE: &str = "FULL_PROFILE";
pub const VERSION: &str = concat!("OpenCL 3.0 atomscope ", env!("CARGO_PKG_VERSION"));

pub struct Platform {
    handle: Handle,
}

impl Object for Platform {
    const INVALID: cl_int = CL_INVALID_PLATFORM;

    fn handle(&self) -> &Handle {
        &self.handle
    }
}

pub static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| {
    let platform = Arc::new(Platform { handle: Handle::new() });
    handle::publish::<Platform>(platform.clone());
    platform
});

/// GPUs come first, since many programs take the first device. The first is also the default.
static DEVICES: LazyLock<Vec<Arc<Device>>> = LazyLock::new(|| {
    session::note_host_language(Language::OpenCl);
    let found = Runtime::global().and_then(|runtime| Ok((runtime.all_devices()?, runtime.settings().target)));
    let (mut devices, target) =
        found.inspect_err(|error| session::refusal(error.to_string())).unwrap_or_default();
    devices.sort_by_key(|device| !device.is_gpu());
    devices.into_iter().map(|device| Device::publish(device, target.unwrap_or(Target::Generic))).collect()
});

pub fn extensions() -> impl Iterator<Item = &'static str> {
    EXTENSIONS.iter().copied().chain(["cl_khr_icd"])
}

pub fn extension_names() -> Info {
    info(extensions().collect::<Vec<_>>().join(" "))
}

pub fn extension_versions() -> Info {
    info(extensions().map(|name| Versioned(name, version(1, 0))).collect::<Vec<_>>())
}

fn list(handles: &[usize], capacity: u32, entries: Output<cl_device_id>, count: Output<u32>) {
    let given: Vec<_> =
        handles.iter().take(capacity as usize).map(|handle| *handle as cl_device_id).collect();
    entries.fill(&given);
    count.set(handles.len() as u32);
}

fn check_list(capacity: u32, entries: &Output<cl_device_id>, count: &Output<u32>) -> Result<()> {
    require(if entries.is_null() { !count.is_null() } else { capacity > 0 }, CL_INVALID_VALUE)
}

pub fn platform_ids(capacity: u32, platforms: Output<cl_platform_id>, count: Output<u32>) -> Result<()> {
    check_list(capacity, &platforms, &count)?;
    list(&[PLATFORM.handle.address()], capacity, platforms, count);
    Ok(())
}

/// With no GPU, the CPU stands in for one: most programs ask for nothing else.
pub fn devices_of_type(wanted: cl_device_type) -> Result<Vec<Arc<Device>>> {
    let known = CL_DEVICE_TYPE_DEFAULT
        | CL_DEVICE_TYPE_CPU
        | CL_DEVICE_TYPE_GPU
        | CL_DEVICE_TYPE_ACCELERATOR
        | CL_DEVICE_TYPE_CUSTOM;
    require(wanted == CL_DEVICE_TYPE_ALL || wanted != 0 && wanted & !known == 0, CL_INVALID_DEVICE_TYPE)?;
    let stand_in = if DEVICES.iter().any(|device| device.runtime.is_gpu()) { 0 } else { CL_DEVICE_TYPE_GPU };
    let matches = |(index, device): &(usize, &Arc<Device>)| {
        let default = if *index == 0 { CL_DEVICE_TYPE_DEFAULT } else { 0 };
        wanted & (device.device_type() | stand_in | default) != 0
    };
    let devices: Vec<_> = DEVICES.iter().enumerate().filter(matches).map(|entry| entry.1.clone()).collect();
    require(!devices.is_empty(), CL_DEVICE_NOT_FOUND)?;
    Ok(devices)
}

pub fn device_ids(
    _: Option<Arc<Platform>>,
    wanted: cl_device_type,
    capacity: u32,
    devices: Output<cl_device_id>,
    count: Output<u32>,
) -> Result<()> {
    check_list(capacity, &devices, &count)?;
    let found = devices_of_type(wanted).inspect_err(|_| count.set(0))?;
    list(&found.iter().map(|device| device.handle().address()).collect::<Vec<_>>(), capacity, devices, count);
    Ok(())
}

pub fn platform_info(_: Option<Arc<Platform>>, name: cl_platform_info) -> Result<Info> {
    Ok(match name {
        CL_PLATFORM_PROFILE => info(PROFILE),
        CL_PLATFORM_VERSION => info(VERSION),
        CL_PLATFORM_NUMERIC_VERSION => info(version(3, 0)),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => info(NAME),
        CL_PLATFORM_ICD_SUFFIX_KHR => info("ATOMSCOPE"),
        CL_PLATFORM_EXTENSIONS => extension_names(),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => extension_versions(),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => info(1u64),
        _ => return Err(CL_INVALID_VALUE),
    })
}
