#pragma once

#include <atomscope/complex_numbers.h>

__AS_COMPLEX(hip)
