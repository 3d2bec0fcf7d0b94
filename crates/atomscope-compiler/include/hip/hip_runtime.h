// Libraries count on the vendor's header to bring this in.
#ifdef __cplusplus
#include <chrono>
#endif
#include <hip/hip_runtime_api.h>
