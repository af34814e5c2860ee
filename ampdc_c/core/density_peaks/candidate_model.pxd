from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.data.table cimport Table, sum_row_weights
from ampdc_c.core.decision_graph.delta cimport DecisionGraph
from ampdc_c.core.density_peaks.features cimport FeatureMap
from ampdc_c.core.density_peaks.preprocessing cimport Preprocessor
from ampdc_c.core.density_peaks.sampling cimport Sample
from ampdc_c.core.density_peaks.selection.candidates cimport Candidates
from ampdc_c.core.distance.metric cimport FittedMetric
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef enum:
    DEFAULT_SAMPLE_SIZE = 8192
    MIN_SAMPLE_SIZE = 100

cdef struct PeaksOptions:
    int64_t sample_size
    int64_t min_clusters  # k is the best from this to `max_clusters`; both are 0 for any k.
    int64_t max_clusters
    const int32_t* column_groups  # (columns,): the first column of each one's group; or NULL.
    const uint8_t* informative_missing  # (columns,), or NULL for none.
    int disabled_rules  # Rule flags.
    # Unless NULL, the table is the final sample of a partitioned table, and this its first sample.
    const Table* first_sample
    double rows_per_weight  # Of that final sample.

# All that DensityPeaks learns from its sample, whatever k is then requested.
cdef struct CandidateModel:
    Sample sample  # On the input columns.
    double* effective_weights  # (sample rows,)
    FeatureMap feature_map
    Preprocessor preprocessor
    FittedMetric metric  # On the input columns.
    DecisionGraph graph
    int32_t* seeds  # (sample rows,): in descending order of rho * delta.
    Candidates candidates
    uint8_t* covariance_columns  # (features,): the numbers and covariates of TIED and FULL.
    double* mode_weights  # (features,)
    int n_clusters  # The k with the highest score.

cdef extern void fit_candidates(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    const PeaksOptions* options,
    CandidateModel* model,
) noexcept nogil


cdef inline double get_table_weight(const CandidateModel* model) noexcept nogil:
    return sum_row_weights(&model.sample.table) * model.sample.rows_per_weight
