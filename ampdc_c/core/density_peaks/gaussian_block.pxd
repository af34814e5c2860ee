from libc.stdint cimport int32_t

from ampdc_c.core.density_peaks.mixture.component cimport MixtureState
from ampdc_c.core.density_peaks.mixture.kernels cimport MixtureKernels
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


# The numeric part of a classifier with covariances. With r = x - the effects of the row's
# categories, component k's NLL is nll_offsets[k] + |factor r - centers[k]|^2 / 2.
cdef struct GaussianBlock:
    int n_columns  # d; 0 if the classifier is diagonal.
    int n_components
    int n_factors  # 1 if the covariance is tied, and otherwise n_components.
    int n_effects
    int32_t* columns  # (d,): numeric features.
    int32_t* effect_categories  # (n_effects,), ascending.
    double* effects  # (n_effects, d)
    float* factors  # (n_factors, d, d): the precision is factor' factor.
    float* centers  # (n_components, d)
    float* nll_offsets  # (stride,)
    double* precisions  # (n_factors, d, d), derived from `factors`.

# One thread's memory for a tile.
cdef struct GaussianWorkspace:
    float* residuals  # (d, TILE)
    float* projections  # (d, TILE)
    float* squares  # (n_components, TILE): squared Mahalanobis distances on the observed columns.
    double* matrix  # (d + 1, d)
    int32_t* missing  # (d,)

cdef extern void export_gaussian_block(
    ExecutionContext* context, Arena* arena, const MixtureState* state, GaussianBlock* block
) noexcept nogil
cdef extern void derive_precisions(
    ExecutionContext* context, Arena* arena, GaussianBlock* block
) noexcept nogil
cdef extern GaussianWorkspace allocate_gaussian_workspace(
    ExecutionContext* context, const GaussianBlock* block
) noexcept nogil
cdef extern void add_gaussian_nll(
    const MixtureKernels* kernels,
    const Preprocessor* preprocessor,
    const GaussianBlock* block,
    const float* numbers,
    const int32_t* categories,
    int n_rows,
    GaussianWorkspace* workspace,
    float* nll,
) noexcept nogil
