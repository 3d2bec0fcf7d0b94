// cuFFT and hipFFT: see refusals.h.

typedef int __AS_LOWER(Handle);
typedef float __AS_LOWER(Real);
typedef double __AS_LOWER(DoubleReal);
__AS_ENUM(Result,
    __AS_UPPER(SUCCESS), __AS_UPPER(INVALID_PLAN), __AS_UPPER(ALLOC_FAILED), __AS_UPPER(INVALID_TYPE),
    __AS_UPPER(INVALID_VALUE), __AS_UPPER(INTERNAL_ERROR), __AS_UPPER(EXEC_FAILED), __AS_UPPER(SETUP_FAILED),
    __AS_UPPER(INVALID_SIZE), __AS_UPPER(UNALIGNED_DATA), __AS_UPPER(INCOMPLETE_PARAMETER_LIST),
    __AS_UPPER(INVALID_DEVICE), __AS_UPPER(PARSE_ERROR), __AS_UPPER(NO_WORKSPACE), __AS_UPPER(NOT_IMPLEMENTED),
    __AS_UPPER(LICENSE_ERROR), __AS_UPPER(NOT_SUPPORTED),
    __AS_UPPER(MISSING_DEPENDENCY), __AS_UPPER(NVRTC_FAILURE), __AS_UPPER(NVJITLINK_FAILURE), __AS_UPPER(NVSHMEM_FAILURE))
typedef __AS_LOWER(Result) __AS_LOWER(Result_t);
__AS_ENUM(Type, __AS_UPPER(R2C), __AS_UPPER(C2R), __AS_UPPER(C2C), __AS_UPPER(D2Z), __AS_UPPER(Z2D), __AS_UPPER(Z2Z))
enum { __AS_UPPER(FORWARD) = -1, __AS_UPPER(INVERSE) = 1, __AS_UPPER(BACKWARD) = 1 };

__AS_F(Create) __AS_F(Destroy) __AS_F(GetVersion) __AS_F(SetStream) __AS_F(SetAutoAllocation) __AS_F(SetWorkArea)
__AS_F(GetSize) __AS_F(Plan1d) __AS_F(Plan2d) __AS_F(Plan3d) __AS_F(PlanMany) __AS_F(MakePlan1d) __AS_F(MakePlan2d)
__AS_F(MakePlan3d) __AS_F(MakePlanMany) __AS_F(ExecC2C) __AS_F(ExecR2C) __AS_F(ExecC2R) __AS_F(ExecZ2Z)
__AS_F(ExecD2Z) __AS_F(ExecZ2D)

#include <atomscope/lacking/end.inc>
