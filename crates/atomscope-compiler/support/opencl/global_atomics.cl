#include "atomics.h"

IN_SPACE(global)
