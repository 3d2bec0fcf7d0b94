//! A PTX module, and launches of its kernels.

use std::ffi::{CStr, CString, c_void};
use std::sync::{Arc, Mutex, OnceLock};

use atomscope_image::abi::{self, LaunchExtras};
use atomscope_image::{Code, Execution, KernelCode, Manifest};
use cudarc::driver::sys::{self, CUfunction_attribute::*, CUjit_option::*};
use smallvec::SmallVec;

use super::attributes;
use super::context::{Context, Handle};
use super::sums::Rounding;
use super::variant::{Residency, blocks_along_x};
use crate::combine::{self, remark_on_launch};
use crate::driver::Program;
use crate::sync::lock;
use crate::{
    Address, Error, Kernel, Launch, PORTABLE_CLUSTER_GROUPS, Properties, Resources, Result, groups_in_cluster,
};

const LOG_BYTES: usize = 16 << 10;
/// Unloading has to wait for the device, so modules are let pile up this high first.
const MOST_RETIRED: usize = 256;

pub struct Ptx {
    context: Arc<Context>,
    handle: Handle<sys::CUmodule>,
    manifest: Arc<Manifest>,
    limits: Properties,
    variables: Vec<Option<Address>>,
    /// For each kernel: itself, then its variants.
    functions: Vec<Vec<OnceLock<Result<Function>>>>,
    /// From its first launch with exact sums on.
    rounding: OnceLock<Result<Rounding>>,
}

struct Function {
    handle: Handle<sys::CUfunction>,
    resources: Resources,
    /// The most dynamic shared memory that it has been allowed.
    allowed_shared_bytes: Mutex<u32>,
    /// The last occupancy asked for, by a group's work-items and dynamic shared bytes.
    occupancy: Mutex<Option<((u32, u32), u32)>>,
}

pub fn c_name(name: String) -> CString {
    CString::new(name).unwrap_or_default()
}

impl Ptx {
    /// The manifest lists the code's twins if they will be launched.
    pub fn load(
        context: &Arc<Context>,
        limits: &Properties,
        manifest: &Arc<Manifest>,
        code: &Code,
    ) -> Result<Self> {
        let with_twins =
            code.bytes_with_twins.as_ref().filter(|_| manifest.kernels.len() == code.kernels.len());
        let text = [&with_twins.unwrap_or(&code.bytes)[..], &[0]].concat();
        let mut log = vec![0u8; LOG_BYTES + 1];
        let mut options = [CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES];
        let mut values = [log.as_mut_ptr().cast(), LOG_BYTES as *mut c_void];
        // SAFETY: the text is terminated, and each of the two options has its value.
        let loaded = context.get(|module| unsafe {
            sys::cuModuleLoadDataEx(
                module,
                text.as_ptr().cast(),
                2,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            )
        });
        let handle = loaded.map_err(|error| match error {
            Error::Driver(why) | Error::InvalidValue(why) => {
                let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
                let (device, target) = (&limits.name, manifest.target);
                Error::Refused(
                    format!("{device} cannot load the code for {target}: {why}\n{log}").trim_end().into(),
                )
            }
            other => other,
        })?;
        let variable = |index| {
            let name = c_name(abi::variable_symbol(index));
            // SAFETY: the module is loaded, the name is terminated, and the outputs are valid.
            let found = context
                .get(|address| unsafe { sys::cuModuleGetGlobal_v2(address, &mut 0, handle, name.as_ptr()) });
            found.ok().map(|address| address as Address)
        };
        let functions = |kernel: &std::result::Result<KernelCode, String>| {
            (0..=kernel.as_ref().map_or(0, |code| code.variants.len())).map(|_| OnceLock::new()).collect()
        };
        Ok(Self {
            context: context.clone(),
            handle: Handle(handle),
            manifest: manifest.clone(),
            limits: limits.clone(),
            variables: (0..manifest.variables.len()).map(variable).collect(),
            functions: code.kernels.iter().map(functions).collect(),
            rounding: OnceLock::new(),
        })
    }

    fn function(&self, kernel: usize, variant: Option<usize>) -> Result<&Function> {
        let find = || {
            let name = &self.manifest.kernels[kernel].name;
            let name = c_name(match variant {
                Some(number) => abi::variant_symbol(kernel, name, number),
                None => abi::entry_symbol(kernel, name),
            });
            // SAFETY: the module is loaded, the name is terminated, and the output is valid.
            let handle = self
                .context
                .get(|found| unsafe { sys::cuModuleGetFunction(found, self.handle.0, name.as_ptr()) })?;
            let number = |attribute| {
                // SAFETY: the function is the loaded module's, and the output is valid.
                let value =
                    self.context.get(|value| unsafe { sys::cuFuncGetAttribute(value, attribute, handle) });
                value.map(|value| value as u32)
            };
            let resources = Resources {
                max_group_items: number(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
                static_shared_bytes: number(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?.into(),
                private_bytes: number(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)?.into(),
                registers: number(CU_FUNC_ATTRIBUTE_NUM_REGS)?,
            };
            let allowed_shared_bytes = Mutex::new(number(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)?);
            Ok(Function {
                handle: Handle(handle),
                resources,
                allowed_shared_bytes,
                occupancy: Mutex::new(None),
            })
        };
        self.functions[kernel][variant.map_or(0, |number| number + 1)]
            .get_or_init(find)
            .as_ref()
            .map_err(Error::clone)
    }

    /// The kernel, opted in to this much dynamic shared memory.
    fn function_with_shared(&self, function: &Function, bytes: u32) -> Result<sys::CUfunction> {
        let mut allowed = lock(&function.allowed_shared_bytes);
        if bytes > *allowed {
            let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
            // SAFETY: the function is the loaded module's.
            let allow = || unsafe { sys::cuFuncSetAttribute(function.handle.0, attribute, bytes as i32) };
            self.context.call(allow)?;
            *allowed = bytes;
        }
        Ok(function.handle.0)
    }

    /// Opts the kernel in to clusters of this size, if it has to. The API has applied the program's own choice.
    fn allow_cluster(&self, function: sys::CUfunction, groups: u32) -> Result<()> {
        if groups <= PORTABLE_CLUSTER_GROUPS {
            return Ok(());
        }
        let attribute = CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
        // SAFETY: the function is the loaded module's.
        self.context.call(|| unsafe { sys::cuFuncSetAttribute(function, attribute, 1) })
    }

    fn occupancy_of(&self, function: &Function, group_items: u32, dynamic_shared_bytes: u32) -> Result<u32> {
        let (shape, mut last) = ((group_items, dynamic_shared_bytes), lock(&function.occupancy));
        if let Some((_, groups)) = last.filter(|(asked, _)| *asked == shape) {
            return Ok(groups);
        }
        let shared = function.resources.static_shared_bytes + u64::from(dynamic_shared_bytes);
        if shared > self.limits.max_shared_bytes.into() || group_items > function.resources.max_group_items {
            return Ok(0);
        }
        let handle = self.function_with_shared(function, dynamic_shared_bytes)?;
        let (items, bytes) = (group_items as i32, dynamic_shared_bytes as usize);
        // SAFETY: the function is the loaded module's, and the output is valid.
        let groups = self.context.get(|groups| unsafe {
            sys::cuOccupancyMaxActiveBlocksPerMultiprocessor(groups, handle, items, bytes)
        })?;
        Ok(last.insert((shape, groups as u32)).1)
    }

    /// The function to launch, its blocks along x, and whether it takes the extras.
    fn choose(&self, launch: &Launch) -> Result<(&Function, u32, bool)> {
        let (kernel, items) = (launch.kernel.code_index(), launch.group_size.iter().product());
        let plain = self.function(kernel, None)?;
        let takes_extras = |execution| execution == Execution::Gpu { takes_extras: true };
        if let Some(choice) = combine::choose(launch)? {
            let function = self.function(kernel, Some(choice.index))?;
            let resident = |function| {
                self.occupancy_of(function, items, launch.dynamic_shared_bytes)
                    .map(|each| each * self.limits.multiprocessors)
            };
            let residency = Residency { plain: resident(plain)?, variant: resident(function)? };
            match blocks_along_x(choice.variant, launch.group_count, items, residency) {
                Ok(blocks) => return Ok((function, blocks, takes_extras(choice.variant.execution))),
                Err(why) if !choice.variant.only_loops => remark_on_launch(launch, why),
                Err(_) => {}
            }
        }
        Ok((plain, launch.group_count[0], takes_extras(launch.kernel.code()?.execution)))
    }

    pub fn launch(&self, launch: &Launch, stream: sys::CUstream, grid_cell: u64) -> Result<()> {
        if !launch.kernel.has_exact_sums() {
            return self.start(launch, stream, grid_cell);
        }
        let connect = || Rounding::new(&self.context, self.handle, launch.kernel.module().device());
        let rounding = self.rounding.get_or_init(connect).as_ref().map_err(Error::clone)?;
        self.check_room_for_twin(launch)?;
        self.start(launch, stream, grid_cell)?;
        rounding.launch(&self.context, stream)
    }

    /// A twin needs more registers and shared memory than its kernel. A program that sized its launch for the kernel
    /// has done nothing wrong, and may not look at the launch's status.
    fn check_room_for_twin(&self, launch: &Launch) -> Result<()> {
        let groups: u64 = launch.group_count.map(u64::from).iter().product();
        let needed = if launch.cooperative { groups.div_ceil(self.limits.multiprocessors.into()) } else { 1 };
        let fits = |kernel| {
            let held =
                self.occupancy(kernel, launch.group_size.iter().product(), launch.dynamic_shared_bytes);
            held.map(|held| u64::from(held) >= needed)
        };
        if fits(launch.kernel.code_index())? || !fits(launch.kernel.index())? {
            return Ok(());
        }
        let signature = launch.kernel.signature();
        Err(Error::Refused(format!(
            "{}: with --deterministic `{}` needs more registers or shared memory, and {} has no room for this launch",
            self.manifest.describe(signature.location),
            signature.name,
            self.limits.name
        )))
    }

    fn start(&self, launch: &Launch, stream: sys::CUstream, grid_cell: u64) -> Result<()> {
        let (count, size, shared) = (launch.group_count, launch.group_size, launch.dynamic_shared_bytes);
        let signature = launch.kernel.signature();
        if count.iter().zip(self.limits.max_group_count).any(|(count, most)| *count > most) {
            return Err(Error::InvalidConfiguration(format!(
                "`{}` cannot have {count:?} groups",
                signature.name
            )));
        }
        let (function, x, takes_extras) = self.choose(launch)?;
        let function = self.function_with_shared(function, shared)?;
        self.allow_cluster(function, launch.cluster_groups())?;
        let extras = LaunchExtras {
            global_offset: launch.global_offset,
            dimensions: launch.dimensions.into(),
            grid_cell,
            looped_groups: count[0].into(),
            ascend: launch.ascend,
        };
        let arguments = launch.arguments.as_ptr();
        let mut values: SmallVec<[*const u8; 16]> = signature
            .parameters
            .iter()
            .map(|parameter| arguments.wrapping_add(parameter.offset as usize))
            .collect();
        if takes_extras {
            values.push((&raw const extras).cast());
        }
        let values = if values.is_empty() { std::ptr::null_mut() } else { values.as_mut_ptr().cast() };
        let ([_, y, z], [i, j, k]) = (count, size);
        let mut attributes = attributes::of(launch, &self.limits);
        // SAFETY: there is a value for each parameter, which the driver copies before it returns; the
        // submitter vouches for the kernel.
        self.context.call(|| unsafe {
            if !attributes.is_empty() {
                let configuration = sys::CUlaunchConfig {
                    gridDimX: x,
                    gridDimY: y,
                    gridDimZ: z,
                    blockDimX: i,
                    blockDimY: j,
                    blockDimZ: k,
                    sharedMemBytes: shared,
                    hStream: stream,
                    attrs: attributes.as_mut_ptr(),
                    numAttrs: attributes.len() as u32,
                };
                sys::cuLaunchKernelEx(&configuration, function, values, std::ptr::null_mut())
            } else {
                sys::cuLaunchKernel(function, x, y, z, i, j, k, shared, stream, values, std::ptr::null_mut())
            }
        })
    }
}

impl Program for Ptx {
    fn variable(&self, index: usize) -> Option<Address> {
        self.variables[index]
    }

    fn resources(&self, kernel: usize) -> Result<Resources> {
        Ok(self.function(kernel, None)?.resources)
    }

    fn occupancy(&self, kernel: usize, group_items: u32, dynamic_shared_bytes: u32) -> Result<u32> {
        self.occupancy_of(self.function(kernel, None)?, group_items, dynamic_shared_bytes)
    }

    fn cluster_occupancy(
        &self,
        kernel: &Kernel,
        size: [u32; 3],
        group_items: u32,
        dynamic_shared_bytes: u32,
    ) -> Result<u32> {
        let function =
            self.function_with_shared(self.function(kernel.code_index(), None)?, dynamic_shared_bytes)?;
        self.allow_cluster(function, groups_in_cluster(size))?;
        let mut attribute = attributes::cluster_size(size);
        let configuration = sys::CUlaunchConfig {
            gridDimX: size[0],
            gridDimY: size[1],
            gridDimZ: size[2],
            blockDimX: group_items,
            blockDimY: 1,
            blockDimZ: 1,
            sharedMemBytes: dynamic_shared_bytes,
            hStream: std::ptr::null_mut(),
            attrs: &mut attribute,
            numAttrs: 1,
        };
        // SAFETY: the function is the loaded module's, the configuration has its one attribute, and the output is valid.
        let clusters = self
            .context
            .get(|count| unsafe { sys::cuOccupancyMaxActiveClusters(count, function, &configuration) });
        clusters.map(|count| count as u32)
    }
}

impl Drop for Ptx {
    fn drop(&mut self) {
        if self.context.retire(self.handle) > MOST_RETIRED {
            // A fault is remembered for the next call.
            _ = self.context.synchronize();
        }
    }
}
