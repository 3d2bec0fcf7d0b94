// Asynchronous copies within a kernel: see atomscope/refusals.h.
#pragma once

#include <atomscope/refusals.h>

#define __AS_PIPELINES "asynchronous barriers and pipelines"
__AS_REFUSED(void, __pipeline_memcpy_async, __AS_PIPELINES)
__AS_REFUSED(void, __pipeline_commit, __AS_PIPELINES)
__AS_REFUSED(void, __pipeline_wait_prior, __AS_PIPELINES)
