// The 16-bit floats' constants. In CUDA they are macros.

#define GPU2CPU_CONSTANT(name, of_half, of_bfloat16)                                                   \
    static constexpr __half CUDART_##name##_FP16 = __half_raw{of_half};                                \
    static constexpr __nv_bfloat16 CUDART_##name##_BF16 = __nv_bfloat16_raw{of_bfloat16};

GPU2CPU_CONSTANT(ZERO, 0, 0)
GPU2CPU_CONSTANT(NEG_ZERO, 0x8000, 0x8000)
GPU2CPU_CONSTANT(MIN_DENORM, 1, 1)
GPU2CPU_CONSTANT(ONE, 0x3c00, 0x3f80)
GPU2CPU_CONSTANT(MAX_NORMAL, 0x7bff, 0x7f7f)
GPU2CPU_CONSTANT(INF, 0x7c00, 0x7f80)
GPU2CPU_CONSTANT(NAN, 0x7fff, 0x7fff)
