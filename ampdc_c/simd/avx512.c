/* Sixteen lanes: AVX-512F. */
#include "kernels.h"

#ifdef AMPDC_X86
#ifdef AMPDC_EMULATE_AVX512 /* Lets the tests reach this path on any x86 processor. */
#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
#define TARGET
#define count_bits __builtin_popcount
#ifndef _mm512_cvtepi32_ps /* SIMDe 0.7 lacks it. */
typedef int32_t Sixteen __attribute__((vector_size(64)));
#define _mm512_cvtepi32_ps(ints) __builtin_convertvector((Sixteen)(ints), __m512)
#endif
#else
#include <immintrin.h>
#ifdef __GNUC__
#define TARGET __attribute__((target("avx512f,popcnt")))
#else
#define TARGET
#endif
#define count_bits _mm_popcnt_u32
#endif
#define PATH avx512_kernels
#define PATH_NAME "avx512"
#define LANES 16
#define REGISTERS 32

typedef __m512 Floats;
typedef __m512i Ints;
typedef uint16_t Mask;

#define splat _mm512_set1_ps
#define load _mm512_loadu_ps
#define store _mm512_storeu_ps
#define add _mm512_add_ps
#define subtract _mm512_sub_ps
#define multiply _mm512_mul_ps
#define multiply_add _mm512_fmadd_ps
#define minimum _mm512_min_ps
#define maximum _mm512_max_ps
#define compute_sqrt _mm512_sqrt_ps
#define less(a, b) _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ)
#define less_equal(a, b) _mm512_cmp_ps_mask(a, b, _CMP_LE_OQ)
#define equal(a, b) _mm512_cmp_ps_mask(a, b, _CMP_EQ_OQ)
#define keep_lanes _mm512_maskz_mov_ps
#define get_mask_bits(mask) (mask)
#define is_mask_full(mask) ((mask) == 0xffff)
#define splat_int _mm512_set1_epi32
#define load_ints _mm512_loadu_si512
#define add_if_unequal(sum, a, b, term) \
    _mm512_mask_add_epi32(sum, (Mask)~_mm512_cmpeq_epi32_mask(a, b), sum, term)
#define add_if_outside(sum, a, low, high, term) \
    add_if_unequal(sum, a, _mm512_min_epi32(_mm512_max_epi32(a, low), high), term)
#define to_floats _mm512_cvtepi32_ps
#define shift_into_exponent(a) _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(a), 23))

/* Compress in a register: the form that writes to memory is microcoded on some processors. */
TARGET static inline int pack(float *out, Mask mask, Floats values) {
    store(out, _mm512_maskz_compress_ps(mask, values));
    return count_bits(mask);
}

#include "loops.h"
#endif
