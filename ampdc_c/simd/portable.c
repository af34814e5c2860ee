/* Four lanes in the compiler's own vector types, such as SSE2; one lane without them. */
#include <math.h>
#include <string.h>

#include "kernels.h"

#define TARGET
#define PATH portable_kernels
#define PATH_NAME "portable"
#define REGISTERS 16

#ifdef __GNUC__
#define LANES 4
typedef float Floats __attribute__((vector_size(16)));
typedef int32_t Ints __attribute__((vector_size(16)));
typedef uint32_t Bits __attribute__((vector_size(16)));
#define lane(vector, index) (vector)[index]
#define as_mask(comparison) (comparison)
#define splat(value) ((Floats){value, value, value, value})
#define splat_int(value) ((Ints){value, value, value, value})
#define to_floats(ints) __builtin_convertvector(ints, Floats)
#else
#define LANES 1
typedef float Floats;
typedef int32_t Ints;
typedef uint32_t Bits;
#define lane(vector, index) (vector)
#define as_mask(comparison) (-(comparison))
#define splat(value) (value)
#define splat_int(value) (value)
#define to_floats(ints) ((float)(ints))
#endif
typedef Ints Mask;
typedef union {
    Floats floats;
    Ints ints;
    Bits bits;
} Lanes;

#define add(a, b) ((a) + (b))
#define subtract(a, b) ((a) - (b))
#define multiply(a, b) ((a) * (b))
#define less(a, b) as_mask((a) < (b))
#define less_equal(a, b) as_mask((a) <= (b))
#define equal(a, b) as_mask((a) == (b))
#define add_if_unequal(sum, a, b, term) ((sum) + (as_mask((a) != (b)) & (term)))
#define add_if_outside(sum, a, low, high, term) \
    ((sum) + ((as_mask((a) < (low)) | as_mask((a) > (high))) & (term)))

static inline Lanes load_lanes(const void *from) {
    Lanes lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}
#define load(from) load_lanes(from).floats
#define load_ints(from) load_lanes(from).ints

static inline void store(float *to, Floats values) { memcpy(to, &values, sizeof values); }

static inline Floats select_lanes(Mask mask, Floats if_set, Floats if_clear) {
    Lanes a = {if_set}, b = {if_clear};
    a.ints = (a.ints & mask) | (b.ints & ~mask);
    return a.floats;
}
#define keep_lanes(mask, values) select_lanes(mask, values, splat(0.0f))

static inline Floats compute_sqrt(Floats values) {
    for (int i = 0; i < LANES; i++) lane(values, i) = sqrtf(lane(values, i));
    return values;
}

static inline Floats shift_into_exponent(Floats values) {
    Lanes lanes = {values};
    lanes.bits <<= 23;
    return lanes.floats;
}

#define is_mask_full(mask) (!get_mask_bits(~(mask)))

#define multiply_add(a, b, c) ((a) * (b) + (c))

#if defined(__GNUC__) && defined(__SSE2__)
#include <emmintrin.h>
#define minimum _mm_min_ps
#define maximum _mm_max_ps
#define get_mask_bits(mask) _mm_movemask_ps((Floats)(mask))
#else
static inline Floats minimum(Floats a, Floats b) { return select_lanes(less(a, b), a, b); }

static inline Floats maximum(Floats a, Floats b) { return select_lanes(less(b, a), a, b); }

/* Non-zero when any lane is set. */
static inline int get_mask_bits(Mask mask) {
    uint64_t halves[2] = {0, 0};
    memcpy(halves, &mask, sizeof mask);
    return (halves[0] | halves[1]) != 0;
}
#endif

static inline int pack(float *out, Mask mask, Floats values) {
    int64_t count = 0;
    for (int i = 0; i < LANES; i++) {
        out[count] = lane(values, i);
        count -= lane(mask, i);
    }
    return (int)count;
}

#include "loops.h"
