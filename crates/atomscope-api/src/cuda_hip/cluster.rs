//! A kernel's attributes for thread block clusters, and the questions about how many fit. The codes are an H100's.

use atomscope_runtime::{
    Address, Error as RuntimeError, MAX_CLUSTER_GROUPS, PORTABLE_CLUSTER_GROUPS, groups_in_cluster,
};

use super::attributes::Attributes;
use super::entry::{Out, require};
use super::error::{Code, Result};
use super::launch::{ExtendedConfiguration, Function, FunctionAttributes};

/// Numbers in `cudaFuncAttribute`.
const SIZE_IS_REQUIRED: u32 = 10;
const REQUIRED_SIZE: [u32; 3] = [11, 12, 13];
const NON_PORTABLE_SIZE: u32 = 14;
const SCHEDULING_POLICY: u32 = 15;

/// The last fields of `cudaFuncAttributes`, in NVIDIA's headers and in ours.
#[repr(C)]
pub struct ClusterAttributes {
    size_is_required: i32,
    required_size: [u32; 3],
    scheduling_policy: i32,
    allows_non_portable_size: i32,
}

/// `cudaFuncAttributes` in our headers, which goes on where `hipFuncAttributes` ends.
#[repr(C)]
struct AttributesWithClusters {
    common: FunctionAttributes,
    of_clusters: ClusterAttributes,
}

impl Function {
    fn chosen(&self, attribute: u32) -> i32 {
        self.slot.state().kernel_attributes.get(&(self.address, attribute)).copied().unwrap_or_default()
    }

    pub fn cluster_attributes(&self) -> ClusterAttributes {
        ClusterAttributes {
            size_is_required: self.kernel.signature().cluster.is_required.into(),
            required_size: self.required_size(),
            scheduling_policy: self.chosen(SCHEDULING_POLICY),
            allows_non_portable_size: self.chosen(NON_PORTABLE_SIZE),
        }
    }

    pub fn cluster_attribute(&self, attribute: u32) -> Result<i32> {
        let all = self.cluster_attributes();
        match (attribute, REQUIRED_SIZE.iter().position(|&each| each == attribute)) {
            (_, Some(axis)) => Ok(all.required_size[axis] as i32),
            (SIZE_IS_REQUIRED, _) => Ok(all.size_is_required),
            (SCHEDULING_POLICY, _) => Ok(all.scheduling_policy),
            (NON_PORTABLE_SIZE, _) => Ok(all.allows_non_portable_size),
            _ => Err(Code::InvalidValue.into()),
        }
    }

    pub fn set_cluster_attribute(&self, attribute: u32, value: i32) -> Result {
        let compiled = self.kernel.signature().cluster.size;
        let is_valid = match (attribute, REQUIRED_SIZE.iter().position(|&each| each == attribute)) {
            (_, Some(axis)) => {
                u32::try_from(value).is_ok_and(|size| compiled.is_none_or(|own| own[axis] == size))
            }
            (NON_PORTABLE_SIZE, _) => true,
            (SCHEDULING_POLICY, _) => (0..=2).contains(&value),
            _ => false,
        };
        require(is_valid, Code::InvalidValue)?;
        self.slot.state().kernel_attributes.insert((self.address, attribute), value);
        Ok(())
    }

    /// All zeros if neither the source nor the program has set one.
    fn required_size(&self) -> [u32; 3] {
        self.kernel
            .signature()
            .cluster
            .size
            .unwrap_or_else(|| REQUIRED_SIZE.map(|each| self.chosen(each) as u32))
    }

    fn largest_cluster(&self) -> u32 {
        if self.chosen(NON_PORTABLE_SIZE) != 0 { MAX_CLUSTER_GROUPS } else { PORTABLE_CLUSTER_GROUPS }
    }

    /// The cluster size of a launch that asks for this one, or for none.
    pub fn cluster_size(
        &self,
        asked: Option<[u32; 3]>,
        grid: [u32; 3],
    ) -> atomscope_runtime::Result<Option<[u32; 3]>> {
        let required = Some(self.required_size()).filter(|size| *size != [0; 3]);
        let size = asked.or(required);
        self.kernel.validate_cluster(size, grid)?;
        let why = match (size, required) {
            (Some(size), Some(required)) if size != required => {
                format!("the kernel requires clusters of {required:?}, and not {size:?}")
            }
            (Some(size), _) if groups_in_cluster(size) > self.largest_cluster() => format!(
                "a cluster of more than {PORTABLE_CLUSTER_GROUPS} blocks needs `cudaFuncAttributeNonPortableClusterSizeAllowed`"
            ),
            _ => return Ok(size),
        };
        Err(RuntimeError::InvalidClusterSize(why))
    }
}

/// A launch that the program asks about.
pub struct Question {
    function: Function,
    cluster_size: Option<[u32; 3]>,
    group_items: u32,
    shared_bytes: u32,
    /// Whether even one of its blocks fits a multiprocessor.
    fits: bool,
}

impl Question {
    /// # Safety
    /// The configuration has as many attributes as it says.
    pub unsafe fn new(kernel: Address, launch: Option<&ExtendedConfiguration>) -> Result<Self> {
        let &ExtendedConfiguration { shape, attributes, count } = launch.ok_or(Code::InvalidValue)?;
        // SAFETY: the caller's promise.
        let (function, attributes) =
            (Function::find(kernel)?, unsafe { Attributes::of_launch(attributes, count)? });
        require(!shape.grid.0.contains(&0), Code::InvalidValue)?;
        let cluster_size = function.cluster_size(attributes.cluster_size(), shape.grid.0)?;
        let group_items = shape.block.0.into_iter().fold(1, u32::saturating_mul).min(i32::MAX as u32);
        let fits = function.resident_blocks(group_items as i32, shape.shared_bytes)? > 0;
        Ok(Self { function, cluster_size, group_items, shared_bytes: shape.shared_bytes as u32, fits })
    }

    pub fn active_clusters(&self) -> Result<u32> {
        self.clusters_of(self.cluster_size)
    }

    fn clusters_of(&self, size: Option<[u32; 3]>) -> Result<u32> {
        let Some(size) = size.filter(|_| self.fits) else { return Ok(0) };
        Ok(self.function.kernel.cluster_occupancy(size, self.group_items, self.shared_bytes)?)
    }

    pub fn largest_cluster(&self) -> Result<u32> {
        require(
            self.function.kernel.module().manifest().target.spec().has_cluster_scope,
            Code::NotSupported,
        )?;
        for groups in (1..=self.function.largest_cluster()).rev() {
            if self.clusters_of(Some([groups, 1, 1]))? > 0 {
                return Ok(groups);
            }
        }
        Ok(0)
    }
}

entry_points! {
    cudaFuncGetAttributes_v2(out: Out<AttributesWithClusters>, kernel: Address) => |_| {
        let function = Function::find(kernel)?;
        out.set(AttributesWithClusters { common: function.attributes(), of_clusters: function.cluster_attributes() })
    };
    cudaOccupancyMaxActiveClusters(out: Out<u32>, kernel: Address, launch: Option<&ExtendedConfiguration>) => |_| {
        // SAFETY: the API's rule is that there are so many attributes.
        out.set(unsafe { Question::new(kernel, launch)? }.active_clusters()?)
    };
    cudaOccupancyMaxPotentialClusterSize(out: Out<u32>, kernel: Address, launch: Option<&ExtendedConfiguration>) => |_| {
        // SAFETY: the API's rule is that there are so many attributes.
        out.set(unsafe { Question::new(kernel, launch)? }.largest_cluster()?)
    };
}
