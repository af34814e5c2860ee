from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.density_peaks.candidate_model cimport CandidateModel
from ampdc_c.core.density_peaks.predict cimport Classifier
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


# The values are part of the model format.
cdef enum Structure:
    STRUCTURE_UNKNOWN  # The model predates the test.
    STRUCTURE_NONE
    STRUCTURE_OVERLAPPING
    STRUCTURE_SEPARATED

# The result for one k.
cdef struct Clustering:
    Classifier classifier
    Structure structure
    int32_t* centers  # (n_clusters,): each cluster's densest row of the sample.
    double* importances  # (input columns,)

cdef extern void derive_classifier_tables(
    ExecutionContext* context,
    Arena* arena,
    const Preprocessor* preprocessor,
    Classifier* classifier,
) noexcept nogil
cdef extern void build_classifier(
    ExecutionContext* context,
    Arena* arena,
    const CandidateModel* model,
    int64_t n_clusters,
    const int32_t* centers,
    Clustering* clustering,
) noexcept nogil
