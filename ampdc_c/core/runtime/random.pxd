from libc.stdint cimport int64_t, uint64_t


cdef inline void skip_draws(uint64_t* state, uint64_t count) noexcept nogil:
    """Advance `state` as `count` calls of draw_uniform would."""
    state[0] += count * 0x9E3779B97F4A7C15ULL


cdef inline double draw_uniform(uint64_t* state) noexcept nogil:
    """Return a uniform number in [0, 1), by Steele, Lea and Flood's SplitMix64."""
    skip_draws(state, 1)
    cdef uint64_t bits = state[0]
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return <double>((bits ^ (bits >> 31)) >> 11) / 9007199254740992.0


cdef inline double hash_to_uniform(int64_t index) noexcept nogil:
    """Return a pseudorandom number in [0, 1) that depends only on `index`."""
    cdef uint64_t state = index
    return draw_uniform(&state)
