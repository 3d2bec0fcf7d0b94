// Libraries count on the vendor's header to bring these in.
#ifdef __cplusplus
#include <chrono>
#endif
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include <hip/hip_runtime_api.h>
