// NVRTC: see atomscope/refusals.h.
#ifndef __NVRTC_H__
#define __NVRTC_H__

#include <atomscope/refusals.h>

#define __AS_LIBRARY "NVRTC"
#define __AS_STATUS nvrtcResult
#define __AS_LOWER(name) nvrtc##name
#define __AS_UPPER(name) NVRTC_##name

typedef struct _nvrtcProgram *nvrtcProgram;
__AS_ENUM(Result,
    __AS_UPPER(SUCCESS), __AS_UPPER(ERROR_OUT_OF_MEMORY), __AS_UPPER(ERROR_INVALID_INPUT),
    __AS_UPPER(ERROR_INVALID_OPTION), __AS_UPPER(ERROR_COMPILATION))

__AS_REFUSED(const char *, __AS_LOWER(GetErrorString), __AS_LIBRARY)
__AS_F(Version) __AS_F(CreateProgram) __AS_F(DestroyProgram) __AS_F(CompileProgram) __AS_F(GetPTX) __AS_F(GetPTXSize)
__AS_F(GetCUBIN) __AS_F(GetCUBINSize) __AS_F(GetProgramLog) __AS_F(GetProgramLogSize) __AS_F(AddNameExpression)
__AS_F(GetLoweredName)

#include <atomscope/lacking/end.inc>

#endif
