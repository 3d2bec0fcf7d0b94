//! Launching kernels, and asking about them.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use atomscope_runtime::{
    Address, Command, Error as RuntimeError, HostStack, Kernel, Launch, Resources, Stream,
};
use smallvec::SmallVec;

use super::attributes::{Attribute, Attributes};
use super::entry::{Out, require};
use super::error::{Code, Error, Result};
use super::graph::capture;
use super::graph::operation::Operation;
use super::properties::Chip;
use crate::acl;
use crate::common::arguments::pack;
use crate::common::context::{self, Slot};
use crate::common::handles::Handle;
use crate::common::{self, launch_error, registry, rejections, stream};

const MAX_DYNAMIC_SHARED_ATTRIBUTE: u32 = 8;
const SHARED_CARVEOUT_ATTRIBUTE: u32 = 9;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Dim3(pub [u32; 3]);

/// What stands between `<<<` and `>>>`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Configuration {
    pub grid: Dim3,
    pub block: Dim3,
    pub shared_bytes: usize,
    pub stream: Handle,
}

/// `cudaLaunchConfig_t` and `hipLaunchConfig_t`.
#[repr(C)]
pub struct ExtendedConfiguration {
    pub shape: Configuration,
    pub attributes: *const Attribute,
    pub count: u32,
}

impl Configuration {
    /// From the calls that launch a module's function, which take each number by itself.
    pub fn new(grid: [u32; 3], block: [u32; 3], shared_bytes: u32, stream: Handle) -> Self {
        Self { grid: Dim3(grid), block: Dim3(block), shared_bytes: shared_bytes as usize, stream }
    }

    fn describe(&self) -> String {
        let size = |Dim3(sizes)| match sizes {
            [x, 1, 1] => x.to_string(),
            [x, y, z] => format!("({x}, {y}, {z})"),
        };
        let shared = if self.shared_bytes > 0 { format!(", {}", self.shared_bytes) } else { String::new() };
        format!("<<<{}, {}{shared}>>>", size(self.grid), size(self.block))
    }
}

/// A launch whose kernel's stub has not been called yet. Under `check`, it has the place of its `<<<`.
type Pushed = (Configuration, Option<HostStack>);

thread_local! {
    /// A stack, because evaluating one launch's arguments may make another.
    static CONFIGURATIONS: RefCell<ManuallyDrop<SmallVec<[Pushed; 1]>>> =
        const { RefCell::new(ManuallyDrop::new(SmallVec::new_const())) };
}

#[repr(C)]
pub struct FunctionAttributes {
    shared_bytes: usize,
    constant_bytes: usize,
    private_bytes: usize,
    max_threads: u32,
    registers: u32,
    ptx_version: u32,
    binary_version: u32,
    caches_loads: i32,
    max_dynamic_shared_bytes: u32,
    shared_carveout: i32,
}

impl FunctionAttributes {
    /// By its number in `hipFunction_attribute`.
    fn get(&self, attribute: u32) -> Result<i32> {
        let all = [
            self.max_threads as i32,
            self.shared_bytes as i32,
            self.constant_bytes as i32,
            self.private_bytes as i32,
            self.registers as i32,
            self.ptx_version as i32,
            self.binary_version as i32,
            self.caches_loads,
            self.max_dynamic_shared_bytes as i32,
            self.shared_carveout,
        ];
        Ok(*all.get(attribute as usize).ok_or(Code::InvalidValue)?)
    }
}

/// A kernel on one device.
pub struct Function {
    pub address: Address,
    pub slot: &'static Slot,
    pub kernel: Kernel,
    resources: Resources,
    chip: Chip,
}

impl Function {
    pub fn find(address: Address) -> Result<Self> {
        Ok(Self::find_on(context::current()?, address)?)
    }

    pub fn find_on(slot: &'static Slot, address: Address) -> common::Result<Self> {
        let device = &slot.device;
        device.status()?;
        let kernel = registry::kernel(address, device)?;
        let chip = Chip::new(device, kernel.module().manifest().target);
        Ok(Self { address, slot, resources: kernel.resources()?, kernel, chip })
    }

    fn dynamic_shared_within(&self, total_bytes: u32) -> u64 {
        u64::from(total_bytes).saturating_sub(self.resources.static_shared_bytes)
    }

    fn dynamic_shared_allowance(&self) -> u64 {
        let chosen = self.slot.state().shared_allowances.get(&self.address).copied();
        chosen
            .filter(|_| self.chip.target.spec().needs_shared_memory_opt_in)
            .unwrap_or_else(|| self.dynamic_shared_within(self.chip.default_shared_bytes()))
    }

    /// By its number in `CUfunction_attribute`.
    pub fn attribute(&self, attribute: u32) -> Result<i32> {
        self.attributes().get(attribute).or_else(|_| self.cluster_attribute(attribute))
    }

    pub fn set_attribute(&self, attribute: u32, value: i32) -> Result {
        match attribute {
            MAX_DYNAMIC_SHARED_ATTRIBUTE => {
                let most = self.dynamic_shared_within(self.chip.max_shared_bytes());
                let bytes =
                    u64::try_from(value).ok().filter(|bytes| *bytes <= most).ok_or(Code::InvalidValue)?;
                self.slot.state().shared_allowances.insert(self.address, bytes);
                Ok(())
            }
            SHARED_CARVEOUT_ATTRIBUTE => require((-1..=100).contains(&value), Code::InvalidValue),
            _ => self.set_cluster_attribute(attribute, value),
        }
    }

    pub fn attributes(&self) -> FunctionAttributes {
        let (major, minor) = self.chip.target.version();
        let variables = self.kernel.module().manifest().variables.iter();
        let constants = variables.filter(|variable| variable.kind == atomscope_image::VariableKind::Constant);
        FunctionAttributes {
            shared_bytes: self.resources.static_shared_bytes as usize,
            constant_bytes: constants.map(|variable| variable.bytes as usize).sum(),
            private_bytes: self.resources.private_bytes as usize,
            max_threads: self.resources.max_group_items,
            registers: self.resources.registers,
            ptx_version: major * 10 + minor,
            binary_version: major * 10 + minor,
            caches_loads: 0,
            max_dynamic_shared_bytes: self.dynamic_shared_allowance() as u32,
            shared_carveout: -1,
        }
    }

    /// Applies the language's and the chip's rules for a launch. The runtime applies the device's own.
    fn check(&self, shape: &Configuration) -> common::Result {
        let language = self.kernel.module().manifest().language;
        if language.rules().launches_only_on_current_device && self.slot.device != context::current()?.device
        {
            return Err(common::Error::InvalidHandle);
        }
        let most = self.slot.device.properties().max_group_count;
        let mut axes = if self.chip.target.spec().limits_every_grid_axis { 0..3 } else { 0..1 };
        if axes.any(|axis| shape.grid.0[axis] > most[axis]) || shape.block.0[2] > self.chip.max_group_depth()
        {
            return Err(
                RuntimeError::InvalidConfiguration("the grid or the block is too large".into()).into()
            );
        }
        if let Some(required) =
            self.kernel.signature().opencl.required_group_size.filter(|it| *it != shape.block.0)
        {
            return Err(common::Error::invalid_value(&format!(
                "the kernel's `.reqntid` asks for blocks of {required:?}"
            )));
        }
        let (allowed, fixed) = (self.dynamic_shared_allowance(), self.resources.static_shared_bytes);
        if shape.shared_bytes as u64 > allowed {
            let most = self.dynamic_shared_within(self.chip.max_shared_bytes());
            let opt_in = if most > allowed {
                format!(", or {most} with `cudaFuncSetAttribute`")
            } else {
                String::new()
            };
            return Err(common::Error::invalid_value(&format!(
                "the kernel may have {allowed} bytes of dynamic shared memory beside its {fixed} static ones{opt_in}"
            )));
        }
        Ok(())
    }

    pub fn resident_blocks(&self, block_size: i32, shared_bytes: usize) -> Result<u32> {
        let block_size = u32::try_from(block_size).or(Err(Code::InvalidValue))?;
        if shared_bytes as u64 > self.dynamic_shared_allowance() {
            return Ok(0);
        }
        Ok(self.kernel.occupancy(block_size, shared_bytes as u32)?)
    }

    /// The largest block that gives the most resident threads, and the grid that fills the device with it.
    pub fn best_shape(&self, shared_bytes: impl Fn(i32) -> usize, limit: i32) -> Result<(u32, u32)> {
        let largest = match u32::try_from(limit).or(Err(Code::InvalidValue))? {
            0 => self.resources.max_group_items,
            limit => limit.min(self.resources.max_group_items),
        };
        let width = self.chip.target.wave_width();
        let (mut best_blocks, mut best_size) = (0, 0);
        for size in (1..=largest.div_ceil(width)).rev().map(|waves| largest.min(waves * width)) {
            let blocks = self.resident_blocks(size as i32, shared_bytes(size as i32))?;
            if blocks * size > best_blocks * best_size {
                (best_blocks, best_size) = (blocks, size);
            }
        }
        Ok((best_blocks * self.slot.device.tell_multiprocessors(), best_size))
    }
}

/// # Safety
/// As for [`pack`].
pub unsafe fn launch(
    address: Address,
    shape: Configuration,
    arguments: *const *const u8,
    attributes: &Attributes,
) -> Result {
    let node = |_| {
        // SAFETY: the caller's promise.
        let launch =
            unsafe { prepare(slot_of(&stream::find(shape.stream)?)?, address, shape, arguments, attributes) };
        Operation::kernel(address, launch?, attributes.clone())
    };
    let captured = capture::add(shape.stream, node);
    if !matches!(captured, Ok(false)) {
        return conclude(address, captured.map(drop), |code| {
            format!("{}, with `{}`", code.message(), shape.describe())
        });
    }
    // SAFETY: the caller's promise.
    let outcome = unsafe { submit(address, shape, arguments, attributes) };
    let outcome = outcome.inspect_err(launch_error::keep);
    let ascend_reason = match &outcome {
        Err(common::Error::Runtime(RuntimeError::InvalidConfiguration(why)))
            if registry::is_ascend(address) =>
        {
            Some(why.clone())
        }
        _ => None,
    };
    let detail = match &outcome {
        Err(common::Error::Runtime(
            RuntimeError::InvalidValue(why) | RuntimeError::InvalidClusterSize(why),
        )) => format!(": {why}"),
        _ => String::new(),
    };
    conclude(address, outcome.map_err(Error::from), |code| {
        ascend_reason.unwrap_or_else(|| format!("{}, with `{}`{detail}", code.message(), shape.describe()))
    })
}

/// Reports a launch that has been rejected, with the reason that `why` gives for its code.
fn conclude(address: Address, outcome: Result, why: impl FnOnce(Code) -> String) -> Result {
    if let Err(Error::Code(code)) = outcome
        && !code.is_consequence()
        && let Ok(Slot { device, .. }) = context::current()
    {
        let kernel = registry::kernel(address, device).ok();
        let name = kernel.as_ref().map(|kernel| &*kernel.signature().name);
        match code.breaks_capture() {
            true => rejections::report_uncaptured_launch(name, code.message()),
            false => rejections::report_launch(device, name, &why(code)),
        }
    }
    rejections::set_launch_site(None);
    outcome
}

/// # Safety
/// As for [`pack`].
unsafe fn submit(
    address: Address,
    shape: Configuration,
    arguments: *const *const u8,
    attributes: &Attributes,
) -> common::Result {
    // Clang spells an Ascend C launch with HIP's calls too, but its four places mean something else.
    if registry::is_ascend(address) {
        let Configuration { grid, block, shared_bytes, stream } = shape;
        let places = acl::Places { first: grid.0, second: block.0, third: shared_bytes, fourth: stream };
        // SAFETY: the caller's promise.
        return unsafe { acl::launch(address, places, arguments) };
    }
    let stream = stream::resolve(shape.stream)?;
    // SAFETY: the caller's promise.
    let launch = unsafe { prepare(slot_of(&stream)?, address, shape, arguments, attributes) }?;
    stream::submit(&stream, Command::Launch(launch))
}

fn slot_of(stream: &Stream) -> common::Result<&'static Slot> {
    context::slot(stream.device().id().ordinal() as i32)
}

/// # Safety
/// As for [`pack`].
pub unsafe fn prepare(
    slot: &'static Slot,
    address: Address,
    shape: Configuration,
    arguments: *const *const u8,
    attributes: &Attributes,
) -> common::Result<Launch> {
    let function = Function::find_on(slot, address)?;
    function.check(&shape)?;
    // SAFETY: the caller's promise.
    let arguments = unsafe { pack(&function.kernel, arguments)? };
    let cluster_size = function.cluster_size(attributes.cluster_size(), shape.grid.0)?;
    let mut launch = Launch::new(function.kernel, shape.grid.0, shape.block.0, arguments);
    launch.dynamic_shared_bytes = shape.shared_bytes as u32;
    launch.cluster_size = cluster_size;
    attributes.apply(&mut launch);
    Ok(launch)
}

fn pop_configuration() -> Option<Pushed> {
    CONFIGURATIONS.with_borrow_mut(|stack| {
        let top = stack.pop();
        // Nothing else would free the stack when its thread ends.
        stack.shrink_to_fit();
        top
    })
}

entry_points! {
    __hipPushCallConfiguration(grid: Dim3, block: Dim3, shared_bytes: usize, stream: Handle) => |_| {
        let configuration = Configuration { grid, block, shared_bytes, stream };
        CONFIGURATIONS.with_borrow_mut(|stack| stack.push((configuration, rejections::present_site())));
        Ok(())
    };
    __hipPopCallConfiguration(
        grid: Out<Dim3>, block: Out<Dim3>, shared_bytes: Out<usize>, stream: Out<Handle>
    ) => |_| {
        // The launch goes ahead whatever this returns, and will refuse an empty shape.
        let (top, site) = pop_configuration().unwrap_or_default();
        rejections::set_launch_site(site);
        grid.set(top.grid)?;
        block.set(top.block)?;
        shared_bytes.set(top.shared_bytes)?;
        stream.set(top.stream)
    };
    cudaLaunchKernel | hipLaunchKernel(
        kernel: Address, grid: Dim3, block: Dim3, arguments: *const *const u8, shared_bytes: usize,
        stream: Handle
    ) => |_| {
        let shape = Configuration { grid, block, shared_bytes, stream };
        // SAFETY: the API's rule is that `arguments` matches the kernel.
        unsafe { launch(kernel, shape, arguments, &Attributes::default()) }
    };
    cudaLaunchCooperativeKernel | hipLaunchCooperativeKernel(
        kernel: Address, grid: Dim3, block: Dim3, arguments: *const *const u8, shared_bytes: usize,
        stream: Handle
    ) => |_| {
        let shape = Configuration { grid, block, shared_bytes, stream };
        // SAFETY: the API's rule is that `arguments` matches the kernel.
        unsafe { launch(kernel, shape, arguments, &Attributes::cooperative()) }
    };
    cudaLaunchKernelExC | hipLaunchKernelExC(
        extended: Option<&ExtendedConfiguration>, kernel: Address, arguments: *const *const u8
    ) => |_| {
        let &ExtendedConfiguration { shape, attributes, count } = extended.ok_or(Code::InvalidValue)?;
        // SAFETY: the API's rules are that there are so many attributes, and that `arguments` matches the kernel.
        unsafe { launch(kernel, shape, arguments, &Attributes::of_launch(attributes, count)?) }
    };

    cudaFuncGetAttributes | hipFuncGetAttributes(out: Out<FunctionAttributes>, kernel: Address) =>
        |_| out.set(Function::find(kernel)?.attributes());
    hipFuncGetAttribute(out: Out<i32>, attribute: u32, kernel: Address) =>
        |_| out.set(Function::find(kernel)?.attributes().get(attribute)?);
    cudaFuncSetAttribute | hipFuncSetAttribute(kernel: Address, attribute: u32, value: i32) =>
        |_| Function::find(kernel)?.set_attribute(attribute, value);
    // Hints about speed, which change no result.
    cudaFuncSetCacheConfig | hipFuncSetCacheConfig
    | cudaFuncSetSharedMemConfig | hipFuncSetSharedMemConfig(
        kernel: Address
    ) => |_| Function::find(kernel).map(drop);

    cudaOccupancyMaxActiveBlocksPerMultiprocessor | hipOccupancyMaxActiveBlocksPerMultiprocessor(
        out: Out<u32>, kernel: Address, block_size: i32, shared_bytes: usize
    ) => |_| out.set(Function::find(kernel)?.resident_blocks(block_size, shared_bytes)?);
    cudaOccupancyMaxPotentialBlockSize | hipOccupancyMaxPotentialBlockSize(
        grid_size: Out<u32>, block_size: Out<u32>, kernel: Address, shared_bytes: usize, limit: i32
    ) => |_| {
        let (grid, block) = Function::find(kernel)?.best_shape(|_| shared_bytes, limit)?;
        grid_size.set(grid).and(block_size.set(block))
    };
}
