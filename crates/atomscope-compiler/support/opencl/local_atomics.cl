#include "atomics.h"

IN_SPACE(local)
