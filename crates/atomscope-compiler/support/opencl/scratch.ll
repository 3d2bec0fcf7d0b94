; Local memory for the work-group functions. In OpenCL C, only a kernel could declare it.
; Checked code leaves the accesses to a variable with this name alone.

@__atomscope_unchecked = internal addrspace(3) global [32 x i64] undef, align 8

define ptr addrspace(3) @__atomscope_cl_scratch() alwaysinline {
  ret ptr addrspace(3) @__atomscope_unchecked
}
