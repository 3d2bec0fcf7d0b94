//! The back ends, and the choice between them.

use std::sync::OnceLock;

use atomscope_atomics::Target;

use crate::{Backend, Device, DeviceId, Error, Result, Settings, fork};

/// A back end starts when its devices are first asked for, and its threads last as long as the process.
pub struct Runtime {
    settings: Settings,
    cpu: OnceLock<Result<Vec<Device>>>,
    nvidia: OnceLock<Result<Vec<Device>>>,
}

impl Runtime {
    pub fn new(settings: Settings) -> Self {
        Self { settings, cpu: OnceLock::new(), nvidia: OnceLock::new() }
    }

    /// The process's own, set up from its environment.
    pub fn global() -> Result<&'static Self> {
        static GLOBAL: OnceLock<Result<Runtime>> = OnceLock::new();
        GLOBAL.get_or_init(|| Settings::from_environment().map(Self::new)).as_ref().map_err(Error::clone)
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Whatever the back end setting is. They are checked if the settings say so.
    pub fn cpu_devices(&self) -> Result<&[Device]> {
        let start = || {
            let drivers = crate::cpu::start(&self.settings)?;
            fork::watch();
            Ok(Device::all(DeviceId::Cpu, drivers, &self.settings))
        };
        self.cpu.get_or_init(start).as_deref().map_err(Error::clone)
    }

    /// Whatever the back end setting is. [`Error::NoDevice`] says why there is none.
    pub fn nvidia_devices(&self) -> Result<&[Device]> {
        let start = || {
            let drivers = crate::nvidia::start()?;
            fork::watch();
            Ok(Device::all(DeviceId::Nvidia, drivers, &self.settings))
        };
        self.nvidia.get_or_init(start).as_deref().map_err(Error::clone)
    }

    /// Every device that the settings allow, CPU first, as OpenCL lists them.
    pub fn all_devices(&self) -> Result<Vec<Device>> {
        match self.backend() {
            Backend::Cpu => Ok(self.cpu_devices()?.to_vec()),
            Backend::Nvidia => Ok(self.nvidia_devices()?.to_vec()),
            Backend::Auto => Ok([self.cpu_devices()?, self.nvidia_devices().unwrap_or_default()].concat()),
        }
    }

    /// The devices of one back end, as CUDA and HIP list them, for a program built for these
    /// targets (none, if it has no kernels). `auto` takes NVIDIA's if there are any and a target fits.
    pub fn devices_for(&self, targets: &[Target]) -> Result<&[Device]> {
        let fits = targets.is_empty() || targets.iter().any(|target| target.wave_width() == 32);
        match self.backend() {
            Backend::Nvidia if !fits => Err(Error::Refused(format!(
                "{} has waves of 64 lanes, and NVIDIA GPUs have 32: use --backend cpu, or a target such as gfx1100",
                targets[0]
            ))),
            Backend::Nvidia => self.nvidia_devices(),
            Backend::Auto if fits => self.nvidia_devices().or_else(|_| self.cpu_devices()),
            Backend::Auto | Backend::Cpu => self.cpu_devices(),
        }
    }

    /// Checking executes on the CPU.
    fn backend(&self) -> Backend {
        if self.settings.check.is_some() { Backend::Cpu } else { self.settings.backend }
    }
}
