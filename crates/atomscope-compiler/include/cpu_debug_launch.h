#include <tikicpulib.h>
