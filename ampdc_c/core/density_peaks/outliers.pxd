from libc.stdint cimport int32_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.gaussian_block cimport GaussianBlock
from ampdc_c.core.density_peaks.mixture.kernels cimport Mixture
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


# A row's surprise S is the sum over its cells of their NLL above the most likely value in the row's
# component. Its score is (log(1 + S) - threshold) / tail_scale. A model with `tail_scale` 0 is
# uncalibrated, and scores the log odds of the background against the component.
cdef struct OutlierModel:
    double threshold
    double tail_scale
    double unseen_nll  # The least surprise of a level that the sample lacks.
    const double* background_weights  # (columns,)
    float* category_surprises  # (categories, stride), derived from the mixture.

cdef struct ScoredTile:
    int n_rows
    const float* numbers  # (n_numeric, TILE)
    const float* masked_numbers  # The same, with extreme cells missing.
    const int32_t* categories
    const int32_t* components  # (n_rows,): each row's likeliest.
    const float* min_nll
    const float* squares  # From GaussianWorkspace.

cdef extern void derive_category_surprises(
    ExecutionContext* context,
    Arena* arena,
    const Preprocessor* preprocessor,
    const Mixture* mixture,
    OutlierModel* model,
) noexcept nogil
cdef extern void score_outliers(
    const Preprocessor* preprocessor,
    const Mixture* mixture,
    const GaussianBlock* block,
    const OutlierModel* model,
    const ScoredTile* tile,
    float* scores,
    double* surprises,
) noexcept nogil
cdef extern void calibrate_outlier_scores(
    ExecutionContext* context, const float* scores, const Table* sample, OutlierModel* model
) noexcept nogil
