"""An exported KPrototypes or EncodedKMeans model as an ampdc_model."""

from ampdc_c.core.centroid.centroids cimport Centroids, predict_centroids, serialize_centroids
from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.predict cimport PredictionBuffers
from ampdc_c.core.runtime.arena cimport arena_calloc
from ampdc_c.core.runtime.context cimport ExecutionContext
from ampdc_c.core.serialization.archive cimport is_loaded


cdef void predict_nearest_center(
    ExecutionContext* context, const void* fitted, const Table* queries, PredictionBuffers out
) noexcept nogil:
    predict_centroids(context, <const Centroids*>fitted, queries, out.labels)


cdef void serialize_centroid_handle(ModelArchive* archive, ModelHandle* model) noexcept nogil:
    cdef Centroids* fitted = <Centroids*>model.fitted
    if archive.is_loading:
        fitted = <Centroids*>arena_calloc(archive.context, &model.arena, 1, sizeof(Centroids))
    if not archive.context.status:
        serialize_centroids(archive, fitted)
    if is_loaded(archive):
        model.fitted, model.apply = fitted, predict_nearest_center
        model.n_clusters = fitted.n_clusters
