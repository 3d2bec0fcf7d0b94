#include "atomics.h"

IN_SPACE(generic)
