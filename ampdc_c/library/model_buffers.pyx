"""Serialize and deserialize a model of any method."""

from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.peaks_fit cimport DensityPeaks
from ampdc_c.core.density_peaks.predict cimport PredictionBuffers
from ampdc_c.core.inputs.input_schema cimport InputSchema, encode_inputs, serialize_input_schema
from ampdc_c.core.runtime.arena cimport arena_calloc, scratch_calloc
from ampdc_c.core.runtime.context cimport (
    AMPDC_INVALID,
    ExecutionContext,
    ampdc_status,
    set_invalid_argument,
)
from ampdc_c.core.serialization.archive cimport (
    INT32,
    INT64,
    ModelArchive,
    is_loaded,
    open_archive,
    serialize_array,
    serialize_int,
)
from ampdc_c.core.serialization.binary_format cimport read_archive, write_archive
from ampdc_c.libampdc cimport AMPDC_CENTROIDS, AMPDC_EXACT, AMPDC_PEAKS
from ampdc_c.library.amdpc cimport serialize_amdpc_handle
from ampdc_c.library.centroid cimport serialize_centroid_handle
from ampdc_c.library.density_peaks cimport serialize_peaks_handle
from ampdc_c.library.handles cimport (
    CallerContext,
    ModelHandle,
    allocate_handle,
    begin_call,
    end_call,
    require_argument,
    return_handle,
)


cdef void validate_exported_fields(
    ExecutionContext* context, const ModelHandle* model
) noexcept nogil:
    """Check that the labels are a permutation, and that the schema yields the model's columns."""
    cdef uint8_t* is_used = <uint8_t*>scratch_calloc(context, model.n_clusters, sizeof(uint8_t))
    cdef int cluster
    for cluster in range(0 if context.status else model.n_clusters):
        if is_used[model.label_map[cluster]]:
            set_invalid_argument(context, "array 'label_map' is not a permutation", 0, 0)
        is_used[model.label_map[cluster]] = True
    cdef Table empty = model.schema.layout
    empty.numbers = <double**>scratch_calloc(context, empty.n_numeric, sizeof(double*))
    empty.codes = <int32_t**>scratch_calloc(context, empty.n_categorical, sizeof(int32_t*))
    empty = encode_inputs(context, model.schema, &empty)
    if not context.status:
        model.apply(context, model.fitted, &empty, PredictionBuffers(NULL, NULL, NULL))


cdef void serialize_exported_fields(ModelArchive* archive, ModelHandle* model) noexcept nogil:
    cdef int64_t k = model.n_clusters
    if archive.is_loading:
        model.schema = <InputSchema*>arena_calloc(
            archive.context, &model.arena, 1, sizeof(InputSchema)
        )
    if archive.context.status:
        return
    serialize_input_schema(archive, model.schema)
    cdef int64_t max_offset = model.schema.index.text_size - 1
    serialize_array(archive, "label_map", INT32, &model.label_map, k, 0, k - 1)
    serialize_array(archive, "cluster_names", INT64, &model.cluster_names, k, 0, max_offset)
    if is_loaded(archive):
        validate_exported_fields(archive.context, model)


cdef void serialize_handle(ModelArchive* archive, ModelHandle* model) noexcept nogil:
    cdef int is_exported = model.schema != NULL
    serialize_int(archive, "binary_method", &model.method, AMPDC_EXACT, AMPDC_CENTROIDS)
    serialize_int(archive, "binary_is_exported", &is_exported, 0, 1)
    if model.method == AMPDC_EXACT:
        serialize_amdpc_handle(archive, model)
    elif model.method == AMPDC_PEAKS:
        serialize_peaks_handle(archive, model)
    else:
        serialize_centroid_handle(archive, model)
    if is_exported:
        serialize_exported_fields(archive, model)


cdef void validate_no_exposed_rows(
    ExecutionContext* context, const ModelHandle* model
) noexcept nogil:
    """Set an error if the parameters that prediction needs contain a training row."""
    cdef int64_t* sizes = <int64_t*>scratch_calloc(context, model.n_clusters, sizeof(int64_t))
    cdef int64_t row, cluster
    if model.method == AMPDC_EXACT:
        set_invalid_argument(
            context,
            "an AMPDC_EXACT model consists of its training rows; "
            "set AMPDC_INCLUDE_ROWS to 1 to serialize them",
            0,
            0,
        )
    if (
        model.method == AMPDC_PEAKS
        and model.n_rows
        and (<DensityPeaks*>model.fitted).clustering.classifier.holds_rows
    ):
        set_invalid_argument(
            context,
            "the model labels by the nearest of some training rows; "
            "set AMPDC_INCLUDE_ROWS to 1 to serialize them",
            0,
            0,
        )
    for row in range(0 if context.status else model.n_rows):
        sizes[model.labels[row]] += 1
    for cluster in range(0 if context.status else model.n_clusters):
        if sizes[cluster] == 1:
            set_invalid_argument(
                context,
                "cluster %lld has one row, so its center is a training row; "
                "set AMPDC_INCLUDE_ROWS to 1 to serialize it",
                cluster,
                0,
            )


cdef public ampdc_status ampdc_model_serialize(
    CallerContext* caller, const ModelHandle* model, void* buffer, size_t capacity, size_t* size
) noexcept nogil:
    if caller == NULL:
        return AMPDC_INVALID
    cdef ExecutionContext* context = begin_call(caller, "ampdc_model_serialize", False)
    require_argument(caller, "model", model)
    require_argument(caller, "size", size)
    if not context.status and not caller.include_rows:
        validate_no_exposed_rows(context, model)
    cdef ModelArchive archive = open_archive(context, NULL, False)
    if not context.status:
        serialize_handle(&archive, <ModelHandle*>model)  # Saving does not modify the model.
    if context.status:
        return end_call(context)
    size[0] = write_archive(&archive, NULL)
    if buffer != NULL and capacity < size[0]:
        set_invalid_argument(
            context, "capacity is %lld bytes, but the model needs %lld", capacity, size[0]
        )
    elif buffer != NULL:
        write_archive(&archive, buffer)
    return end_call(context)


cdef public ampdc_status ampdc_model_deserialize(
    CallerContext* caller, const void* buffer, size_t size, ModelHandle** output
) noexcept nogil:
    if output != NULL:
        output[0] = NULL
    if caller == NULL:
        return AMPDC_INVALID
    cdef ExecutionContext* context = begin_call(caller, "ampdc_model_deserialize", True)
    require_argument(caller, "buffer", buffer)
    require_argument(caller, "model", output)
    cdef ModelHandle* model = <ModelHandle*>allocate_handle(context, sizeof(ModelHandle))
    if context.status:
        return end_call(context)
    cdef ModelArchive archive = open_archive(context, &model.arena, False)
    read_archive(&archive, buffer, size)
    serialize_handle(&archive, model)
    return return_handle(context, model, output)
