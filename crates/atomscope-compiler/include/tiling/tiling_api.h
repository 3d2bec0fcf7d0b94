#include <register/tilingdata_base.h>
