from libc.stdint cimport int32_t, uint8_t

from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles
from ampdc_c.core.runtime.context cimport ExecutionContext


# The numeric columns that the covariance models use, as principal components of unit variance:
# y = matrix (x - intercepts - the effects of the row's categories).
cdef struct Whitening:
    int n_columns  # d; 0 if the table has no covariance model.
    int32_t* columns  # (d,): numeric features.
    double* matrix  # (d, d): a row for each component, in descending order of variance.
    double* intercepts  # (d,)
    int n_effects  # Categories that have an effect.
    int32_t* effect_categories  # (n_effects,)
    double* effects  # (n_effects, d)
    SampleTiles tiles  # Of y, with no background; an excluded row has weight 0.

cdef extern void fit_whitening(
    ExecutionContext* context,
    const SampleTiles* tiles,
    const uint8_t* is_selected,
    const int32_t* labels,
    Whitening* whitening,
) noexcept nogil
