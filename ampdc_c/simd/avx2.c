/* Eight lanes: AVX2 with FMA. */
#include "kernels.h"

#ifdef AMPDC_X86
#include <immintrin.h>

#ifdef __GNUC__
#define TARGET __attribute__((target("avx2,fma,popcnt")))
#else
#define TARGET
#endif
#define PATH avx2_kernels
#define PATH_NAME "avx2"
#define LANES 8
#define REGISTERS 16

typedef __m256 Floats;
typedef __m256i Ints;
typedef __m256 Mask;

#define splat _mm256_set1_ps
#define load _mm256_loadu_ps
#define store _mm256_storeu_ps
#define add _mm256_add_ps
#define subtract _mm256_sub_ps
#define multiply _mm256_mul_ps
#define multiply_add _mm256_fmadd_ps
#define minimum _mm256_min_ps
#define maximum _mm256_max_ps
#define compute_sqrt _mm256_sqrt_ps
#define less(a, b) _mm256_cmp_ps(a, b, _CMP_LT_OQ)
#define less_equal(a, b) _mm256_cmp_ps(a, b, _CMP_LE_OQ)
#define equal(a, b) _mm256_cmp_ps(a, b, _CMP_EQ_OQ)
#define keep_lanes _mm256_and_ps
#define get_mask_bits _mm256_movemask_ps
#define is_mask_full(mask) (get_mask_bits(mask) == 0xff)
#define splat_int _mm256_set1_epi32
#define load_ints(p) _mm256_loadu_si256((const __m256i *)(p))
#define add_if_unequal(sum, a, b, term) \
    _mm256_add_epi32(sum, _mm256_andnot_si256(_mm256_cmpeq_epi32(a, b), term))
#define add_if_outside(sum, a, low, high, term) \
    add_if_unequal(sum, a, _mm256_min_epi32(_mm256_max_epi32(a, low), high), term)
#define to_floats _mm256_cvtepi32_ps
#define shift_into_exponent(a) _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23))

/* For each mask, the indices of its set lanes, one in each byte from the low end. */
#define COUNT(m) \
    (((m) & 1) + ((m) >> 1 & 1) + ((m) >> 2 & 1) + ((m) >> 3 & 1) + ((m) >> 4 & 1) + \
     ((m) >> 5 & 1) + ((m) >> 6 & 1))
#define LANE_BYTE(m, lane) \
    ((uint64_t)((m) >> lane & 1) * lane << 8 * COUNT((m) & ((1 << lane) - 1)))
#define ORDER(m) \
    (LANE_BYTE(m, 1) | LANE_BYTE(m, 2) | LANE_BYTE(m, 3) | LANE_BYTE(m, 4) | \
     LANE_BYTE(m, 5) | LANE_BYTE(m, 6) | LANE_BYTE(m, 7))
#define ORDERS4(m) ORDER(m), ORDER(m + 1), ORDER(m + 2), ORDER(m + 3)
#define ORDERS16(m) ORDERS4(m), ORDERS4(m + 4), ORDERS4(m + 8), ORDERS4(m + 12)
#define ORDERS64(m) ORDERS16(m), ORDERS16(m + 16), ORDERS16(m + 32), ORDERS16(m + 48)
static const uint64_t orders[256] = {ORDERS64(0), ORDERS64(64), ORDERS64(128), ORDERS64(192)};

/* Store the masked lanes contiguously, and return their number. */
TARGET static inline int pack(float *out, Mask mask, Floats values) {
    const int bits = get_mask_bits(mask);
    const Ints order = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const __m128i *)&orders[bits]));
    store(out, _mm256_permutevar8x32_ps(values, order));
    return _mm_popcnt_u32(bits);
}

#include "loops.h"
#endif
