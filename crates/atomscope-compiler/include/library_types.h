// The types that NVIDIA's libraries share.
#ifndef __LIBRARY_TYPES_H__
#define __LIBRARY_TYPES_H__

typedef enum {
    CUDA_R_32F, CUDA_R_64F, CUDA_R_16F, CUDA_R_8I, CUDA_C_32F, CUDA_C_64F, CUDA_C_16F, CUDA_R_8U, CUDA_R_32I,
    CUDA_R_32U, CUDA_R_16BF, CUDA_C_16BF, CUDA_R_64I, CUDA_R_8F_E4M3, CUDA_R_8F_E5M2
} cudaDataType, cudaDataType_t;

#endif
