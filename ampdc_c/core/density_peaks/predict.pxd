from libc.stdint cimport int32_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.gaussian_block cimport GaussianBlock
from ampdc_c.core.density_peaks.mixture.kernels cimport Mixture
from ampdc_c.core.density_peaks.outliers cimport OutlierModel
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.runtime.context cimport ExecutionContext


# Labels rows of the feature table: each goes to the cluster of its likeliest component.
cdef struct Classifier:
    int n_clusters
    # With a Gaussian block, the numeric parameters here are the marginals, for outlier scores only.
    Mixture mixture
    GaussianBlock block
    int32_t* clusters  # (n_components,)
    double* weights  # (columns,): 0 for a column that has no effect on the label.
    float* bounds  # (n_numeric, 2): a scaled value outside them is extreme.
    OutlierModel outliers
    bint holds_rows  # Whether the components are unsmoothed training rows.

# Outputs; a NULL one is skipped.
cdef struct PredictionBuffers:
    int32_t* labels  # (rows,)
    float* outlier_scores  # (rows,)
    double* probabilities  # (rows, n_clusters)

cdef struct ExplanationBuffers:
    double* cluster_nll  # (rows, n_clusters): the NLL under each cluster's likeliest component.
    double* surprises  # (rows, columns): each cell's term of the outlier statistic.

cdef extern void classify_rows(
    ExecutionContext* context,
    const Preprocessor* preprocessor,
    const Classifier* classifier,
    const Table* features,
    PredictionBuffers out,
    ExplanationBuffers explanations,
) noexcept nogil
