from libc.stdint cimport int64_t

from ampdc_c.core.density_peaks.mixture.kernels cimport Mixture
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles
from ampdc_c.core.density_peaks.mixture.whitening cimport Whitening
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext
from ampdc_c.core.runtime.parallel cimport ceil_div


# Covariance types. The values are part of the model format.
cdef enum:
    DIAGONAL  # On the scaled columns, with missing numbers marginalized out.
    TIED  # One covariance for all components, on whitened columns.
    FULL  # One covariance for each component, shrunk toward the pooled one, on whitened columns.

# A mixture's family and its current fit. Parameters and sufficient statistics are blocks of
# `mixture.stride` columns, one for each component, and statistics of two components add when they
# merge. The rows of a statistics block are:
#     the weight
#     for each diagonal column: the missing weight, the sum and the sum of squares
#     the sum of each linear feature: y for TIED; y and then y[i] y[j], j <= i, for FULL
#     the weight of each category
#     for TIED: the shared precision times the sums of y
cdef struct MixtureState:
    int covariance_type
    SampleTiles tiles
    const Whitening* whitening  # NULL for DIAGONAL.
    int n_dimensions
    int n_categories
    double fixed_precision  # If nonzero, TIED uses this times the identity, as k-means does.
    Mixture mixture
    float* statistics
    double* pooled  # DIAGONAL: (d,) variances. FULL: (d, d) covariance. TIED: workspace.
    double* min_covariance  # FULL: (d, d), the variance floors in whitened coordinates.
    double shared_nll  # The part of the sample's NLL that is equal for all components.

cdef extern void set_mixture_pointers(Mixture* mixture, int n_components) noexcept nogil
cdef extern void allocate_mixture(
    ExecutionContext* context,
    Arena* arena,
    const Preprocessor* preprocessor,
    int count,
    Mixture* mixture,
) noexcept nogil
cdef extern void update_shared_parameters(MixtureState* state) noexcept nogil
cdef extern double compute_precision(
    const MixtureState* state, const float* statistics, double* means, double* precision
) noexcept nogil
cdef extern void estimate_components(
    const MixtureState* state, const float* statistics, Mixture* mixture
) noexcept nogil
cdef extern void compute_expected_nll(
    const MixtureState* state, const float* statistics, const Mixture* mixture, float* out
) noexcept nogil
cdef extern double compute_bic_penalty(const MixtureState* state) noexcept nogil


cdef inline int64_t get_category_row(const Mixture* mixture) noexcept nogil:
    """Return the row of the first category in a block of parameters or statistics."""
    return 1 + 3 * <int64_t>mixture.n_numeric + mixture.n_linear


cdef inline int64_t count_parameters(const MixtureState* state) noexcept nogil:
    return get_category_row(&state.mixture) + state.n_categories


cdef inline int64_t count_statistics(const MixtureState* state) noexcept nogil:
    return count_parameters(state) + state.n_dimensions * (state.covariance_type == TIED)


cdef inline int64_t compute_stride(int64_t n_components) noexcept nogil:
    return ceil_div(n_components, 16) * 16
