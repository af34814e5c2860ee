from libc.stdint cimport int32_t

from ampdc_c.core.density_peaks.mixture.component cimport MixtureState


cdef extern void compute_importances(
    const MixtureState* state, const int32_t* input_columns, double* importances
) noexcept nogil
