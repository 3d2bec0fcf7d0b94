//! From a build's architecture flags to the targets and code that a program carries.

use atomscope_atomics::{Target, Vendor};
use atomscope_image::protocol::Variant;
use atomscope_image::{CodeKind, CpuLevel, Language};

use crate::failure::{Failure, Result};

/// The targets that the flags name, with a warning if one only stands in for the chip named.
///
/// A value may be a list, or `-gencode`'s `arch=compute_80,code=sm_80`.
pub fn targets(values: &[String], warnings: &mut Vec<String>) -> Result<Vec<Target>> {
    let mut named = Vec::new();
    for value in values {
        let list = value.split(',').find_map(|part| part.strip_prefix("arch=")).unwrap_or(value);
        for name in list.split([',', ';']).filter(|name| !matches!(*name, "native" | "all" | "all-major")) {
            // What follows a colon, such as `xnack-`, does not change the chip.
            let name = name.split(':').next().unwrap_or(name).replace("compute_", "sm_");
            let name = ascend_target(&name).map_or(name, |target| target.name().into());
            named.push((nearest(&name)?, name));
        }
    }
    // A build for many NVIDIA chips means "whichever is here": take the default, or else the newest.
    let default = Language::Cuda.default_target(false);
    let newest = named.iter().filter(|(target, _)| target.vendor() == Some(Vendor::Nvidia));
    let chosen =
        newest.max_by_key(|(target, name)| (*target == default, *target, name == target.name())).cloned();
    if let Some((target, name)) = chosen {
        if name != target.name() {
            warnings.push(format!("building for {target}, the nearest target to {name}"));
        }
        return Ok(vec![target]);
    }
    // Chips that we have come first, and a stand-in is mentioned only if the program will use it.
    named.sort_by_key(|(target, name)| name != target.name());
    let for_gpu = named.iter().position(|(target, _)| target.wave_width() == 32);
    for (index, (target, name)) in named.iter().enumerate() {
        if name != target.name() && (index == 0 || Some(index) == for_gpu) {
            warnings.push(format!("building for {target}, the nearest target to {name}"));
        }
    }
    Ok(named.into_iter().map(|(target, _)| target).collect())
}

/// By the older name of its core, such as `dav-c220-vec`, or by a product's, such as `Ascend910B2`.
fn ascend_target(name: &str) -> Option<Target> {
    const STEMS: &[(&str, Target)] = &[
        ("dav-c100", Target::Dav1001),
        ("dav-m200", Target::Dav2002),
        ("dav-c220", Target::Dav2201),
        ("dav-m300", Target::Dav3002),
        ("dav-m310", Target::Dav3102),
        ("dav-c310", Target::Dav3510),
        ("dav-m510", Target::Dav5102),
        ("dav-l300", Target::Dav3003),
        ("dav-l311", Target::Dav3113),
        ("ascend910a", Target::Dav1001),
        ("ascend310p", Target::Dav2002),
        ("ascend910b", Target::Dav2201),
        ("ascend910_93", Target::Dav2201),
        ("ascend310b", Target::Dav3002),
        ("ascend950", Target::Dav3510),
    ];
    let name = name.to_ascii_lowercase();
    STEMS.iter().find(|(stem, _)| name.starts_with(stem)).map(|(_, target)| *target)
}

fn nearest(name: &str) -> Result<Target> {
    let number =
        name.strip_prefix("sm_").and_then(|rest| rest.trim_end_matches(['a', 'f']).parse::<u32>().ok());
    let nvidia = |number| {
        let older =
            |target: &Target| target.vendor() == Some(Vendor::Nvidia) && target.version().0 <= number / 10;
        Target::ALL.iter().copied().rfind(older).unwrap_or(Target::Sm70)
    };
    let stand_in = || number.map(nvidia).or_else(|| nearest_amd(name.strip_prefix("gfx")?));
    crate::args::target(name).or_else(|unknown| stand_in().ok_or(Failure::CouldNot(unknown)))
}

/// Of the same family, and so of the same wave width.
fn nearest_amd(model: &str) -> Option<Target> {
    match u32::from_str_radix(model, 16).ok()? {
        0x700..0x940 => Some(Target::Gfx908),
        0x940..0x960 => Some(Target::Gfx942),
        0x1000..0x1200 => Some(Target::Gfx1100),
        0x1200..0x1300 => Some(Target::Gfx1201),
        _ => None,
    }
}

/// CPU code for the first target, and PTX for the first that fits NVIDIA's 32 lanes.
pub fn variants(targets: &[Target], language: Language) -> Vec<Variant> {
    let defaults = [language.default_target(false), language.default_target(true)];
    let targets = if targets.is_empty() { &defaults } else { targets };
    let codes = vec![CodeKind::Cpu(CpuLevel::host()), CodeKind::Checked(CpuLevel::host())];
    let mut variants = vec![Variant { target: targets[0], codes }];
    match targets.iter().position(|target| target.wave_width() == 32) {
        Some(0) => variants[0].codes.push(CodeKind::Ptx),
        Some(index) => variants.push(Variant { target: targets[index], codes: vec![CodeKind::Ptx] }),
        None => {}
    }
    variants
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(values: &[&str]) -> (Vec<Target>, usize) {
        let mut warnings = Vec::new();
        let values: Vec<_> = values.iter().map(|value| value.to_string()).collect();
        (targets(&values, &mut warnings).unwrap(), warnings.len())
    }

    #[test]
    fn nvidia_lists_come_down_to_one_target() {
        assert_eq!(chosen(&["native"]), (vec![], 0));
        assert_eq!(chosen(&["sm_86"]), (vec![Target::Sm80], 1));
        assert_eq!(chosen(&["sm_60"]), (vec![Target::Sm70], 1));
        assert_eq!(chosen(&["code=sm_80,arch=compute_80"]), (vec![Target::Sm80], 0));
        let gencodes = ["arch=compute_75,code=sm_75", "arch=compute_90,code=[sm_90,compute_90]", "sm_120"];
        assert_eq!(chosen(&gencodes), (vec![Target::Sm90], 0));
    }

    #[test]
    fn amd_chips_that_we_lack_give_way_to_those_that_we_have() {
        assert_eq!(chosen(&["gfx906", "gfx90a"]), (vec![Target::Gfx90a, Target::Gfx908], 0));
        assert_eq!(chosen(&["gfx950;gfx1030"]), (vec![Target::Gfx942, Target::Gfx1100], 2));
        assert!(targets(&["gfx9O8".into()], &mut Vec::new()).is_err());
    }

    #[test]
    fn ascend_chips_go_by_several_names() {
        for name in ["dav-2201", "dav-c220-vec", "Ascend910B2"] {
            assert_eq!(chosen(&[name]), (vec![Target::Dav2201], 0));
        }
    }

    #[test]
    fn ptx_goes_with_a_target_of_32_lanes() {
        let with_ptx = |targets: &[Target]| {
            let variants = variants(targets, Language::Hip);
            variants
                .iter()
                .find(|variant| variant.codes.contains(&CodeKind::Ptx))
                .map(|variant| variant.target)
        };
        assert_eq!(with_ptx(&[]), Some(Target::Gfx1100));
        assert_eq!(with_ptx(&chosen(&["gfx90a:xnack-"]).0), None);
        assert_eq!(with_ptx(&chosen(&["gfx90a,gfx1201"]).0), Some(Target::Gfx1201));
    }
}
