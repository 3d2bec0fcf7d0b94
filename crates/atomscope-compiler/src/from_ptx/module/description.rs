//! What the language above the PTX calls things. The Python hooks say so in pragmas, which NVIDIA's tools would skip:
//!
//! | Pragma | Says |
//! |---|---|
//! | `atomscope origin NAME` | which [`Origin`] the PTX has |
//! | `atomscope kernel SYMBOL NAME PARAMETER...` | a kernel's name, and those of its first parameters |

use std::collections::HashMap;

use atomscope_image::Manifest;
use atomscope_image::ptx::Origin;

use super::parse::Unit;

#[derive(Default)]
pub struct Description<'a> {
    pub origin: Option<Origin>,
    /// By symbol.
    kernels: HashMap<&'a str, (&'a str, Vec<&'a str>)>,
    /// From `.reqntid`, also by symbol.
    block_sizes: HashMap<&'a str, [u32; 3]>,
}

impl<'a> Description<'a> {
    pub fn of(units: &'a [Unit]) -> Self {
        let mut description = Self::default();
        for pragma in units.iter().flat_map(|unit| &unit.pragmas) {
            match Vec::from_iter(pragma.split(' '))[..] {
                ["atomscope", "origin", "triton"] => description.origin = Some(Origin::Triton),
                ["atomscope", "origin", "gluon"] => description.origin = Some(Origin::Gluon),
                ["atomscope", "origin", "numba"] => description.origin = Some(Origin::Numba),
                ["atomscope", "kernel", symbol, name, ref parameters @ ..] => {
                    description.kernels.insert(symbol, (name, parameters.into()));
                }
                _ => {}
            }
        }
        for function in units.iter().flat_map(|unit| &unit.functions) {
            let whole = |given: &Vec<u32>| [0, 1, 2].map(|axis| given.get(axis).copied().unwrap_or(1));
            description
                .block_sizes
                .extend(function.directives.get("reqntid").map(|it| (&*function.name, whole(it))));
        }
        description
    }

    pub fn apply(&self, manifest: &mut Manifest) {
        manifest.origin = self.origin;
        for kernel in &mut manifest.kernels {
            kernel.opencl.required_group_size = self.block_sizes.get(&*kernel.symbol).copied();
            let Some((name, parameters)) = self.kernels.get(&*kernel.symbol) else { continue };
            kernel.name = (*name).into();
            kernel.parameters.iter_mut().zip(parameters).for_each(|(each, &name)| each.name = name.into());
        }
    }
}
