#include "host.cu"
