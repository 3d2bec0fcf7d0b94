#include "scale_tiling.h"
#include "tikicpulib.h"
#include <iostream>

extern "C" __global__ __aicore__ void scale_custom(GM_ADDR out, GM_ADDR tiling);

int main() {
    optiling::ScaleTiling tiling;
    float terms[] = {1, 10};
    tiling.set_length(3), tiling.set_offset(1), tiling.terms.set_of(terms);
    auto *data = (uint8_t *)AscendC::GmAlloc(tiling.GetDataSize());
    auto *out = (float *)memset(AscendC::GmAlloc(5 * sizeof(float)), 0, 5 * sizeof(float));
    tiling.SaveToBuffer(data, tiling.GetDataSize());
    AscendC::SetKernelMode(KernelMode::AIV_MODE);
    for (int key : {1, 2}) {
        ICPU_SET_TILING_KEY(key);
        ICPU_RUN_KF(scale_custom, 2 + key, (uint8_t *)out, data);
    }
    for (int i = 0; i < 5; i++) std::cout << out[i] << ' ';
    AscendC::GmFree(out), AscendC::GmFree(data);
}
