// An operator's kernel in the older style: it names tiling data that it does not include.
#include "kernel_operator.h"
#include "kernel_tiling/kernel_tiling.h"
#include "lib/matmul_intf.h"

__aicore__ void add_term(GM_ADDR out, const ScaleTiling &tiling, float term) {
    AscendC::TPipe pipe;
    AscendC::TQue<AscendC::QuePosition::VECOUT, 1> queue;
    AscendC::GlobalTensor<float> sums;
    sums.SetGlobalBuffer((__gm__ float *)out + tiling.offset);
    pipe.InitBuffer(queue, 1, tiling.length * sizeof(float));
    auto tile = queue.AllocTensor<float>();
    AscendC::Duplicate(tile, term, tiling.length);
    queue.EnQue(tile);
    tile = queue.DeQue<float>();
    asc_set_atomic_add_float();
    AscendC::DataCopyPad(sums, tile, {1, uint16_t(tiling.length * sizeof(float)), 0, 0});
    asc_disable_dma_atomic();
    queue.FreeTensor(tile);
}

extern "C" __global__ __aicore__ void scale_custom(GM_ADDR out, GM_ADDR tiling_data) {
    GET_TILING_DATA(tiling, tiling_data);
    if (TILING_KEY_IS(1)) add_term(out, tiling, tiling.terms.of[0]);
    if (TILING_KEY_IS(2)) add_term(out, tiling, tiling.terms.of[1]);
    if (AscendC::GetBlockIdx() == 0) AscendC::printf("architecture %d\n", __NPU_ARCH__);
}
