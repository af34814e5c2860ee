from libc.stdint cimport int32_t, int64_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.candidate_model cimport CandidateModel, PeaksOptions
from ampdc_c.core.density_peaks.classifier cimport Clustering
from ampdc_c.core.density_peaks.predict cimport ExplanationBuffers, PredictionBuffers
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef struct DensityPeaks:
    CandidateModel candidate_model
    Clustering clustering

cdef extern void fit_density_peaks(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    const PeaksOptions* options,
    DensityPeaks* model,
    PredictionBuffers out,
) noexcept nogil
cdef extern void cut_density_peaks(
    ExecutionContext* context,
    Arena* arena,
    const Table* table,
    int64_t min_clusters,
    int64_t max_clusters,
    const int32_t* centers,
    DensityPeaks* model,
    PredictionBuffers out,
) noexcept nogil
cdef extern void predict_density_peaks(
    ExecutionContext* context,
    const DensityPeaks* model,
    const Table* queries,
    PredictionBuffers out,
    ExplanationBuffers explanations,
) noexcept nogil
