# For scripts/package-conda, which builds the executable, gathers the files in a directory and sets these variables.
package:
  name: atomscope
  version: ${{ env.get("ATOMSCOPE_VERSION") }}

source:
  path: ${{ env.get("ATOMSCOPE_FILES") }}
  use_gitignore: false

build:
  script: cp -r bin share "$PREFIX"

requirements:
  run:
    - __glibc >=${{ env.get("ATOMSCOPE_GLIBC") }}
    - libgcc >=14
    - libllvm22 22.1.*
    # Clang with the C++ library, and none of the plain names that would hide the system's `clang` and `ld`.
    - clangxx_impl_linux-64 22.*
    # Debian 13's version. The newest can be too new for this clang.
    - libstdcxx-devel_linux-64 14.*
    - libgcc-devel_linux-64 14.*
    - sysroot_linux-64 ${{ env.get("ATOMSCOPE_GLIBC") }}.*
    - lld 22.*
    - llvm-openmp 22.*
    # For llvm-symbolizer and llvm-ar.
    - llvm-tools-22
    - ocl-icd
    - opencl-headers

tests:
  - script: atomscope --version

about:
  summary: Run, check and explain GPU programs that use atomics
  description: >
    atomscope runs unmodified CUDA, HIP, OpenCL and Ascend C programs on CPU threads or an NVIDIA GPU, with no vendor
    SDK. It finds races, too-narrow scopes and missing fences, and says what each atomic becomes on each chip.
  # The second is libclc's.
  license: (MIT OR Apache-2.0) AND Apache-2.0 WITH LLVM-exception
  license_file:
    - share/doc/atomscope/LICENSE-MIT
    - share/doc/atomscope/LICENSE-APACHE
    - share/atomscope/clc/copyright
