/* Find the instruction sets that both the processor and the operating system support. */
#include <stddef.h>

#include "kernels.h"

extern const SimdKernels portable_kernels, neon_kernels;

#ifdef AMPDC_X86
extern const SimdKernels avx2_kernels, avx512_kernels;

#ifdef _MSC_VER
#include <intrin.h>

static int supports(int leaf7_bit, unsigned long long saved_registers) {
    const int fma_and_osxsave = 1 << 12 | 1 << 27;
    int basic[4], extended[4];
    __cpuid(basic, 1);
    if ((basic[2] & fma_and_osxsave) != fma_and_osxsave) return 0;
    __cpuidex(extended, 7, 0);
    return (extended[1] >> leaf7_bit & 1) && (_xgetbv(0) & saved_registers) == saved_registers;
}
#define HAS_AVX2 supports(5, 0x06)
#define HAS_AVX512 supports(16, 0xe6)
#else
#define HAS_AVX2 (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
#define HAS_AVX512 __builtin_cpu_supports("avx512f")
#endif

#ifdef AMPDC_EMULATE_AVX512
#undef HAS_AVX512
#define HAS_AVX512 1
#endif
#endif

const SimdKernels *get_simd_kernels(int index) {
#ifdef AMPDC_X86
    if (HAS_AVX512 && index-- == 0) return &avx512_kernels;
    if (HAS_AVX2 && index-- == 0) return &avx2_kernels;
#endif
#ifdef AMPDC_NEON
    if (index-- == 0) return &neon_kernels;
#endif
    return index == 0 ? &portable_kernels : NULL;
}
