#include "register/tilingdata_base.h"

namespace optiling {
BEGIN_TILING_DATA_DEF(Terms)
TILING_DATA_FIELD_DEF_ARR(float, 2, of);
END_TILING_DATA_DEF;
REGISTER_TILING_DATA_CLASS(TermsOp, Terms)

BEGIN_TILING_DATA_DEF(ScaleTiling)
TILING_DATA_FIELD_DEF(uint32_t, length)
TILING_DATA_FIELD_DEF(int64_t, offset);
TILING_DATA_FIELD_DEF_STRUCT(Terms, terms);
END_TILING_DATA_DEF
REGISTER_TILING_DATA_CLASS(Scale, ScaleTiling)
} // namespace optiling
