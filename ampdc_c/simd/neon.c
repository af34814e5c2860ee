/* Four lanes: NEON, which every 64-bit Arm processor has. */
#include "kernels.h"

#ifdef AMPDC_NEON
#include <arm_neon.h>

#define TARGET
#define PATH neon_kernels
#define PATH_NAME "neon"
#define LANES 4
#define REGISTERS 32

typedef float32x4_t Floats;
typedef int32x4_t Ints;
typedef uint32x4_t Mask;

#define splat vdupq_n_f32
#define load vld1q_f32
#define store vst1q_f32
#define add vaddq_f32
#define subtract vsubq_f32
#define multiply vmulq_f32
#define multiply_add(a, b, c) vfmaq_f32(c, a, b)
#define minimum vminnmq_f32
#define maximum vmaxnmq_f32
#define compute_sqrt vsqrtq_f32
#define less vcltq_f32
#define less_equal vcleq_f32
#define equal vceqq_f32
#define keep_lanes(mask, values) vreinterpretq_f32_u32(vandq_u32(mask, vreinterpretq_u32_f32(values)))
#define is_mask_full(mask) (vminvq_u32(mask) != 0)
#define splat_int vdupq_n_s32
#define load_ints vld1q_s32
#define add_if_unequal(sum, a, b, term) \
    vaddq_s32(sum, vbicq_s32(term, vreinterpretq_s32_u32(vceqq_s32(a, b))))
#define add_if_outside(sum, a, low, high, term) \
    add_if_unequal(sum, a, vminq_s32(vmaxq_s32(a, low), high), term)
#define to_floats vcvtq_f32_s32
#define shift_into_exponent(a) vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a), 23))

static inline int get_mask_bits(Mask mask) {
    static const uint32_t lane_bits[4] = {1, 2, 4, 8};
    return (int)vaddvq_u32(vandq_u32(mask, vld1q_u32(lane_bits)));
}

/* For each mask, the byte indices of its set lanes, moved to the low end. */
#define BYTES(lane) (0x03020100u + 0x04040404u * lane)
#define ORDER(a, b, c, d) {BYTES(a), BYTES(b), BYTES(c), BYTES(d)}
static const uint32_t orders[16][4] = {
    ORDER(0, 0, 0, 0), ORDER(0, 0, 0, 0), ORDER(1, 0, 0, 0), ORDER(0, 1, 0, 0),
    ORDER(2, 0, 0, 0), ORDER(0, 2, 0, 0), ORDER(1, 2, 0, 0), ORDER(0, 1, 2, 0),
    ORDER(3, 0, 0, 0), ORDER(0, 3, 0, 0), ORDER(1, 3, 0, 0), ORDER(0, 1, 3, 0),
    ORDER(2, 3, 0, 0), ORDER(0, 2, 3, 0), ORDER(1, 2, 3, 0), ORDER(0, 1, 2, 3)};

/* Store the masked lanes contiguously, and return their number. */
static inline int pack(float *out, Mask mask, Floats values) {
    const int bits = get_mask_bits(mask);
    const uint8x16_t order = vreinterpretq_u8_u32(vld1q_u32(orders[bits]));
    store(out, vreinterpretq_f32_u8(vqtbl1q_u8(vreinterpretq_u8_f32(values), order)));
    return (int)(0x4332322132212110u >> 4 * bits & 7); /* The population count of each mask. */
}

#include "loops.h"
#endif
