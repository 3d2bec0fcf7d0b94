// NCCL: see atomscope/refusals.h.
#ifndef NCCL_H_
#define NCCL_H_

#include <atomscope/refusals.h>

#define __AS_LIBRARY "NCCL"
#define __AS_STATUS ncclResult_t
#define __AS_LOWER(name) nccl##name

__AS_HANDLE(Comm)
typedef struct { char internal[128]; } ncclUniqueId;
typedef enum {
    ncclSuccess, ncclUnhandledCudaError, ncclSystemError, ncclInternalError, ncclInvalidArgument, ncclInvalidUsage,
    ncclRemoteError, ncclInProgress
} ncclResult_t;
typedef enum {
    ncclSum, ncclProd, ncclMax, ncclMin, ncclAvg
} ncclRedOp_t;
typedef enum {
    ncclInt8, ncclChar, ncclUint8, ncclInt32, ncclInt, ncclUint32, ncclInt64, ncclUint64, ncclFloat16, ncclHalf,
    ncclFloat32, ncclFloat, ncclFloat64, ncclDouble, ncclBfloat16
} ncclDataType_t;

__AS_REFUSED(const char *, __AS_LOWER(GetErrorString), __AS_LIBRARY)
__AS_F(GetVersion) __AS_F(GetUniqueId) __AS_F(CommInitRank) __AS_F(CommInitAll) __AS_F(CommDestroy) __AS_F(CommAbort)
__AS_F(CommCount) __AS_F(CommUserRank) __AS_F(GroupStart) __AS_F(GroupEnd) __AS_F(AllReduce) __AS_F(AllGather)
__AS_F(Reduce) __AS_F(ReduceScatter) __AS_F(Broadcast) __AS_F(Bcast) __AS_F(Send) __AS_F(Recv)

#include <atomscope/lacking/end.inc>

#endif
