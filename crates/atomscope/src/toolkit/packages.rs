//! ROCm's CMake packages. CUDA's are modules of CMake itself, which need only the layout.

/// The packages of the libraries that our headers refuse, each with its target.
const LIBRARIES: &[(&str, &str)] = &[
    ("hipblas", "roc::hipblas"),
    ("hipblaslt", "roc::hipblaslt"),
    ("rocblas", "roc::rocblas"),
    ("hipsparse", "roc::hipsparse"),
    ("hipsolver", "roc::hipsolver"),
    ("hipfft", "hip::hipfft"),
    ("hiprand", "hip::hiprand"),
    ("rccl", "roc::rccl"),
    ("hiprtc", "hiprtc::hiprtc"),
];

/// Each file's path in the toolkit, and its template.
pub fn files() -> Vec<(String, String)> {
    let library = |target| include_str!("files/library-config.cmake").replace("@TARGET@", target);
    let mut packages = vec![
        ("hip", include_str!("files/hip-config.cmake").to_owned()),
        ("hip-lang", include_str!("files/hip-lang-config.cmake").to_owned()),
    ];
    packages.extend(LIBRARIES.iter().map(|(name, target)| (*name, library(target))));
    let with_version = |(name, config): (&str, String)| {
        [
            (format!("lib/cmake/{name}/{name}-config.cmake"), config),
            (
                format!("lib/cmake/{name}/{name}-config-version.cmake"),
                include_str!("files/version.cmake").into(),
            ),
        ]
    };
    packages.into_iter().flat_map(with_version).collect()
}
