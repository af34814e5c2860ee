# libampdc for other Cython extensions. ampdc.h documents it, and ampdc_c.config gives the flags.
from libc.stdint cimport int32_t, int64_t, uint8_t


cdef extern from "ampdc.h" nogil:
    enum: AMPDC_VERSION

    ctypedef struct ampdc_context
    ctypedef struct ampdc_table
    ctypedef struct ampdc_model

    ctypedef enum ampdc_status:
        AMPDC_OK, AMPDC_INVALID, AMPDC_NO_MEMORY, AMPDC_CANCELLED

    ctypedef enum ampdc_method:
        AMPDC_EXACT, AMPDC_PEAKS, AMPDC_CENTROIDS

    ctypedef enum ampdc_option:
        AMPDC_THREADS
        AMPDC_N_CLUSTERS
        AMPDC_DENSITY
        AMPDC_N_NEIGHBORS
        AMPDC_NEIGHBOR_SHARE
        AMPDC_CUTOFF
        AMPDC_CUTOFF_QUANTILE
        AMPDC_EUCLIDEAN
        AMPDC_MAX_ROWS
        AMPDC_SAMPLE_SIZE
        AMPDC_MAX_CLUSTERS
        AMPDC_INCLUDE_ROWS

    ctypedef enum ampdc_density:
        AMPDC_DENSITY_KNN, AMPDC_DENSITY_GAUSSIAN, AMPDC_DENSITY_CUTOFF

    ctypedef enum ampdc_structure:
        AMPDC_STRUCTURE_UNKNOWN
        AMPDC_STRUCTURE_NONE
        AMPDC_STRUCTURE_OVERLAPPING
        AMPDC_STRUCTURE_SEPARATED

    ctypedef enum ampdc_column_kind:
        AMPDC_NUMERIC, AMPDC_CATEGORICAL

    ctypedef int (*ampdc_progress)(const char* stage, double fraction, void* user) noexcept nogil

    int ampdc_version()

    ampdc_context* ampdc_context_new()
    void ampdc_context_free(ampdc_context* context)
    ampdc_status ampdc_set(ampdc_context* context, ampdc_option option, double value)
    ampdc_status ampdc_set_progress(ampdc_context* context, ampdc_progress progress, void* user)
    const char* ampdc_message(const ampdc_context* context)

    ampdc_status ampdc_table_new(
        ampdc_context* context,
        int64_t n_rows,
        int32_t n_numeric,
        const double* const* numbers,
        int32_t n_categorical,
        const int32_t* const* codes,
        const int32_t* n_levels,
        ampdc_table** table,
    )
    ampdc_status ampdc_table_set_weights(
        ampdc_context* context,
        ampdc_table* table,
        const double* column_weights,
        const double* row_weights,
    )
    void ampdc_table_free(ampdc_table* table)

    ampdc_status ampdc_fit(
        ampdc_context* context, ampdc_method method, const ampdc_table* table, ampdc_model** model
    )
    ampdc_status ampdc_predict(
        ampdc_context* context, const ampdc_model* model, const ampdc_table* table, int32_t* labels
    )
    ampdc_status ampdc_score(
        ampdc_context* context,
        const ampdc_model* model,
        const ampdc_table* table,
        float* outlier_scores,
        double* probabilities,
    )
    void ampdc_model_free(ampdc_model* model)

    ampdc_status ampdc_model_serialize(
        ampdc_context* context,
        const ampdc_model* model,
        void* buffer,
        size_t capacity,
        size_t* size,
    )
    ampdc_status ampdc_model_deserialize(
        ampdc_context* context, const void* buffer, size_t size, ampdc_model** model
    )

    int32_t ampdc_count_columns(const ampdc_model* model, ampdc_column_kind kind)
    const char* ampdc_get_column_name(
        const ampdc_model* model, ampdc_column_kind kind, int32_t column
    )
    int32_t ampdc_find_column(const ampdc_model* model, ampdc_column_kind kind, const char* name)
    const int32_t* ampdc_get_level_counts(const ampdc_model* model)
    ampdc_status ampdc_find_level(
        ampdc_context* context,
        const ampdc_model* model,
        int32_t column,
        const char* text,
        int32_t* code,
    )
    const char* ampdc_get_cluster_name(const ampdc_model* model, int32_t label)

    ampdc_method ampdc_get_method(const ampdc_model* model)
    ampdc_structure ampdc_get_structure(const ampdc_model* model)
    int64_t ampdc_n_rows(const ampdc_model* model)
    const int32_t* ampdc_labels(const ampdc_model* model)
    const uint8_t* ampdc_outliers(const ampdc_model* model)
    const float* ampdc_outlier_scores(const ampdc_model* model)
    int32_t ampdc_n_clusters(const ampdc_model* model)
    const int64_t* ampdc_centers(const ampdc_model* model)
    int64_t ampdc_graph_size(const ampdc_model* model)
    const int64_t* ampdc_graph_rows(const ampdc_model* model)
    const double* ampdc_rho(const ampdc_model* model)
    const double* ampdc_delta(const ampdc_model* model)
    const int64_t* ampdc_parents(const ampdc_model* model)
