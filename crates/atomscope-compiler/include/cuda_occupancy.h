// Thrust includes this and uses nothing of it. The runtime's cudaOccupancy* functions are the ones that we have.
#include <cuda_runtime_api.h>
