#include <atomscope/ascend/tiling.h>
