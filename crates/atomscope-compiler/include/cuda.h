// CUDA's driver API: see atomscope/refusals.h.
#ifndef __ATOMSCOPE_CUDA_DRIVER_H
#define __ATOMSCOPE_CUDA_DRIVER_H

#include <cuda_runtime_api.h>

#define __AS_LIBRARY "CUDA's driver API"
#define __AS_STATUS CUresult
#define __AS_LOWER(name) cu##name

typedef int CUdevice;
typedef unsigned long long CUdeviceptr, CUtexObject, CUsurfObject, CUmemGenericAllocationHandle;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef cudaStream_t CUstream;
typedef cudaEvent_t CUevent;

typedef enum {
    CUDA_SUCCESS, CUDA_ERROR_INVALID_VALUE, CUDA_ERROR_OUT_OF_MEMORY, CUDA_ERROR_NOT_INITIALIZED,
    CUDA_ERROR_DEINITIALIZED, CUDA_ERROR_NO_DEVICE, CUDA_ERROR_INVALID_DEVICE, CUDA_ERROR_INVALID_CONTEXT,
    CUDA_ERROR_NOT_FOUND, CUDA_ERROR_NOT_READY, CUDA_ERROR_NOT_SUPPORTED, CUDA_ERROR_UNKNOWN
} CUresult;
typedef enum {
    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK,
    CU_DEVICE_ATTRIBUTE_WARP_SIZE, CU_DEVICE_ATTRIBUTE_CLOCK_RATE, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT,
    CU_DEVICE_ATTRIBUTE_INTEGRATED, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR,
    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
} CUdevice_attribute;

enum { CU_MEM_ALLOC_GRANULARITY_MINIMUM, CU_MEM_ALLOC_GRANULARITY_RECOMMENDED };
typedef enum { CU_MEM_LOCATION_TYPE_INVALID, CU_MEM_LOCATION_TYPE_DEVICE } CUmemLocationType;
typedef enum { CU_MEM_ALLOCATION_TYPE_INVALID, CU_MEM_ALLOCATION_TYPE_PINNED } CUmemAllocationType;
typedef enum { CU_MEM_ACCESS_FLAGS_PROT_READ = 1, CU_MEM_ACCESS_FLAGS_PROT_READWRITE = 3 } CUmemAccess_flags;
typedef struct { CUmemLocationType type; int id; } CUmemLocation;
typedef struct { CUmemAllocationType type; int requestedHandleTypes; CUmemLocation location; } CUmemAllocationProp;
typedef struct { CUmemLocation location; CUmemAccess_flags flags; } CUmemAccessDesc;

__AS_F(Init) __AS_F(DriverGetVersion) __AS_F(GetErrorName) __AS_F(GetErrorString) __AS_F(DeviceGet)
__AS_F(DeviceGetCount) __AS_F(DeviceGetName) __AS_F(DeviceGetAttribute) __AS_F(DeviceTotalMem)
__AS_F(DevicePrimaryCtxRetain) __AS_F(DevicePrimaryCtxRelease) __AS_F(CtxCreate) __AS_F(CtxDestroy)
__AS_F(CtxGetCurrent) __AS_F(CtxSetCurrent) __AS_F(CtxPushCurrent) __AS_F(CtxPopCurrent) __AS_F(CtxGetDevice)
__AS_F(CtxSynchronize) __AS_F(ModuleLoad) __AS_F(ModuleLoadData) __AS_F(ModuleLoadDataEx) __AS_F(ModuleUnload)
__AS_F(ModuleGetFunction) __AS_F(ModuleGetGlobal) __AS_F(LaunchKernel) __AS_F(StreamCreate) __AS_F(StreamDestroy)
__AS_F(StreamSynchronize) __AS_F(MemGetInfo) __AS_F(MemAlloc) __AS_F(MemAllocHost) __AS_F(MemFree) __AS_F(MemFreeHost)
__AS_F(MemcpyHtoD) __AS_F(MemcpyDtoH) __AS_F(MemcpyDtoD) __AS_F(MemcpyHtoDAsync) __AS_F(MemcpyDtoHAsync)
__AS_F(MemsetD8) __AS_F(MemsetD32) __AS_F(MemAddressReserve) __AS_F(MemAddressFree) __AS_F(MemCreate)
__AS_F(MemRelease) __AS_F(MemMap) __AS_F(MemUnmap) __AS_F(MemSetAccess) __AS_F(MemGetAllocationGranularity)

#include <atomscope/lacking/end.inc>

#endif
