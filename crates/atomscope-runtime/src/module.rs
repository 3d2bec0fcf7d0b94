//! Loaded code: its kernels and variables.

use std::sync::Arc;

use atomscope_image::sums::Twin;
use atomscope_image::{Bundle, Cache, Code, CodeKind, KernelCode, Manifest, SharedVariable, Toolchain};

use crate::driver::Program;
use crate::{Allocation, Device, Error, Grain, Launch, MemoryKind, Result};

/// One instance of an image on one device, with variables of its own. Its kernels and their
/// launches keep it loaded.
#[derive(Clone)]
pub struct Module(Arc<Loaded>);

struct Loaded {
    device: Device,
    manifest: Arc<Manifest>,
    /// The manifest's, and then their twins.
    kernels: Vec<std::result::Result<KernelCode, String>>,
    /// Empty unless they are launched in their kernels' places.
    twins: Vec<Twin>,
    program: Box<dyn Program>,
}

impl Module {
    pub(crate) fn load(device: &Device, bundle: &Bundle) -> Result<Self> {
        let manifest = Arc::new(bundle.image.manifest.clone());
        let target = manifest.target;
        if let Some(width) = device.properties().wave_width.filter(|width| *width != target.wave_width()) {
            return Err(Error::Refused(format!(
                "{target} has waves of {} lanes, and {} has {width}: use --backend cpu, or a target such as gfx1100",
                target.wave_width(),
                device.properties().name,
            )));
        }
        let kind = device.code_kind();
        let lacking = manifest.unsupported_atomics();
        if !lacking.is_empty() && !device.is_checked() {
            return Err(Error::Refused(lacking.join("\n")));
        }
        let derived;
        let code = match bundle.code(kind) {
            Some(code) => code,
            None => {
                derived = derive(bundle, kind)?;
                &derived
            }
        };
        if code.kernels.len() != manifest.kernels.len() + code.twins.len() {
            return Err(Error::Refused("the program binary's code does not match its kernels".into()));
        }
        let twins = if device.combining().deterministic { code.twins.clone() } else { Vec::new() };
        let launched =
            if twins.is_empty() { manifest.clone() } else { Arc::new(manifest.with_twins(&twins)) };
        let program = device.driver().load(&launched, code)?;
        let loaded =
            Loaded { device: device.clone(), manifest, kernels: code.kernels.clone(), twins, program };
        loaded.variables().for_each(|variable| device.adopt(variable));
        Ok(Self(Arc::new(loaded)))
    }

    pub fn manifest(&self) -> &Manifest {
        &self.0.manifest
    }

    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// In the manifest's order.
    pub fn kernels(&self) -> impl Iterator<Item = Kernel> {
        (0..self.manifest().kernels.len()).map(|index| self.kernel_at(index))
    }

    pub fn kernel(&self, symbol: &str) -> Option<Kernel> {
        let index = self.manifest().kernels.iter().position(|kernel| kernel.symbol == symbol)?;
        Some(self.kernel_at(index))
    }

    fn kernel_at(&self, index: usize) -> Kernel {
        let twin = self.0.twins.iter().position(|twin| twin.of as usize == index);
        Kernel { module: self.clone(), index, twin }
    }

    /// A variable's device memory, to be reached by copies.
    pub fn variable(&self, symbol: &str) -> Option<Allocation> {
        self.0.variable(self.manifest().variables.iter().position(|variable| variable.symbol == symbol)?)
    }
}

impl Loaded {
    fn variable(&self, index: usize) -> Option<Allocation> {
        let address = self.program.variable(index)?;
        Some(Allocation {
            address,
            device_address: address,
            bytes: self.manifest.variables[index].bytes as usize,
            kind: MemoryKind::Variable,
            grain: Grain::Coarse,
            device: self.device.id(),
        })
    }

    fn variables(&self) -> impl Iterator<Item = Allocation> {
        (0..self.manifest.variables.len())
            .filter_map(|index| self.variable(index))
            .filter(|found| found.bytes > 0)
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        for variable in self.variables() {
            // Variables with equal contents may share an address, and so an entry.
            _ = self.device.allocations().remove(variable.address, &[MemoryKind::Variable]);
        }
    }
}

fn derive(bundle: &Bundle, kind: CodeKind) -> Result<Code> {
    let refuse = |why: String| Error::Refused(format!("the program has no code for this device, and {why}"));
    let toolchain = Toolchain::from_environment()
        .ok_or_else(|| refuse("only `atomscope run` and `atomscope check` can derive it".into()))?;
    let cache = Cache::open().map_err(|error| refuse(format!("the cache cannot be opened: {error}")))?;
    toolchain.derive(&cache, &bundle.image, kind).map_err(|error| Error::Refused(error.to_string()))
}

/// What a kernel needs on its device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// The largest group that it can be launched with.
    pub max_group_items: u32,
    pub static_shared_bytes: u64,
    /// For each work-item.
    pub private_bytes: u64,
    pub registers: u32,
}

#[derive(Clone)]
pub struct Kernel {
    module: Module,
    index: usize,
    /// Which of the module's twins stands in for it.
    twin: Option<usize>,
}

impl Kernel {
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// Its place in the manifest.
    pub fn index(&self) -> usize {
        self.index
    }

    /// The place of the code that its launches run, among the module's kernels and their twins.
    pub(crate) fn code_index(&self) -> usize {
        self.twin.map_or(self.index, |twin| self.module.manifest().kernels.len() + twin)
    }

    pub(crate) fn twin(&self) -> Option<Twin> {
        self.twin.map(|twin| self.module.0.twins[twin])
    }

    pub(crate) fn has_exact_sums(&self) -> bool {
        self.twin().is_some_and(|twin| twin.has_sums)
    }

    /// Its name and parameters.
    pub fn signature(&self) -> &atomscope_image::Kernel {
        &self.module.manifest().kernels[self.index]
    }

    /// [`Error::Refused`] if it uses something that the back end lacks, as its launches are.
    pub fn resources(&self) -> Result<Resources> {
        self.code()?;
        let mut resources = self.program().resources(self.code_index())?;
        if self.twin.is_some() {
            // A twin's own few bytes must not count against the limit that the program has sized its launch for.
            resources.static_shared_bytes = self.program().resources(self.index)?.static_shared_bytes;
        }
        let bound = self.signature().max_group_size.unwrap_or(u32::MAX);
        resources.max_group_items = resources.max_group_items.min(bound);
        Ok(resources)
    }

    /// How many such groups one multiprocessor holds at once; 0 if the launch would not fit.
    pub fn occupancy(&self, group_items: u32, dynamic_shared_bytes: u32) -> Result<u32> {
        if group_items == 0 {
            return Err(Error::InvalidValue("a group of no work-items".into()));
        }
        if group_items > self.resources()?.max_group_items {
            return Ok(0);
        }
        self.program().occupancy(self.code_index(), group_items, dynamic_shared_bytes)
    }

    pub(crate) fn code(&self) -> Result<&KernelCode> {
        self.module.0.kernels[self.code_index()].as_ref().map_err(|lacking| Error::Refused(lacking.clone()))
    }

    pub(crate) fn program(&self) -> &dyn Program {
        &*self.module.0.program
    }

    pub(crate) fn validate(&self, launch: &Launch, device: &Device) -> Result<()> {
        let name = &self.signature().name;
        if device != self.module.device() {
            return Err(Error::InvalidValue(format!("`{name}` was loaded on another device")));
        }
        if launch.arguments.len() < self.signature().argument_bytes() {
            return Err(Error::InvalidValue(format!("too few bytes of arguments for `{name}`")));
        }
        // An Ascend launch was held to its own chip's limits when it was made.
        if self.signature().ascend.is_some() && !device.is_gpu() {
            return self.code().map(drop);
        }
        let (resources, limits) = (self.resources()?, device.properties());
        let (size, count) = (launch.group_size, launch.group_count);
        let within = (0..3).all(|axis| (1..=limits.max_group_size[axis]).contains(&size[axis]));
        if !within || size.iter().product::<u32>() > limits.max_group_items {
            return Err(Error::InvalidConfiguration(format!("`{name}` cannot have groups of {size:?}")));
        }
        let groups = count.iter().try_fold(1u64, |groups, count| groups.checked_mul(u64::from(*count)));
        if groups.is_none_or(|groups| groups == 0 || groups > i64::MAX as u64) {
            return Err(Error::InvalidConfiguration(format!("`{name}` cannot have {count:?} groups")));
        }
        self.validate_cluster(launch.cluster_size, count)?;
        if size.iter().product::<u32>() > resources.max_group_items {
            let most = resources.max_group_items;
            return Err(Error::OutOfResources(format!(
                "a group of `{name}` can have {most} work-items at most"
            )));
        }
        let end = |local: &SharedVariable| u64::from(local.offset) + u64::from(local.bytes);
        if launch.local_arguments.iter().any(|local| end(local) > launch.dynamic_shared_bytes.into()) {
            return Err(Error::InvalidValue(format!(
                "a local argument of `{name}` leaves dynamic shared memory"
            )));
        }
        let shared = resources.static_shared_bytes + u64::from(launch.dynamic_shared_bytes);
        let chip = self.module.manifest().target.spec();
        let most = limits.max_shared_bytes.min(chip.max_shared_bytes.unwrap_or(u32::MAX));
        if shared > u64::from(most) {
            return Err(Error::OutOfResources(format!(
                "`{name}` needs {shared} bytes of shared memory, of {most}"
            )));
        }
        let private = self.signature().needs.least_private_bytes;
        if let Some(most) = chip.max_private_bytes.filter(|&most| private > most.into()) {
            return Err(Error::OutOfResources(format!(
                "`{name}` needs {private} bytes of private memory, of {most}"
            )));
        }
        Ok(())
    }
}
