# The structs behind the opaque handles of ampdc.h.
from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.amdpc.amdpc_fit cimport AmdpcOptions
from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.predict cimport PredictionBuffers
from ampdc_c.core.inputs.input_schema cimport InputSchema
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext, ampdc_progress, ampdc_status


cdef struct CallerContext "ampdc_context":
    ExecutionContext context
    const char* function  # The name of the current call, for error messages.
    ampdc_progress progress
    void* user_data
    int n_threads
    bint include_rows
    int64_t n_clusters  # 0 lets the method choose.
    int64_t max_clusters  # If not 0, the method chooses from n_clusters to max_clusters.
    int64_t sample_size
    AmdpcOptions amdpc_options

cdef struct TableView "ampdc_table":
    Arena arena
    Table table
    double* unit_weights  # The column weights, unless the caller sets others.

ctypedef void (*PredictFunction)(
    ExecutionContext* context, const void* fitted, const Table* queries, PredictionBuffers out
) noexcept nogil

cdef struct ModelHandle "ampdc_model":
    Arena arena
    int method  # An ampdc_method.
    # Set by the method's fit_*_handle and serialize_*_handle:
    const void* fitted  # The method's own struct.
    PredictFunction apply
    int32_t n_clusters
    int structure  # An ampdc_structure.
    # Only in a model that Python exported:
    InputSchema* schema
    int32_t* label_map  # (n_clusters,): the label of each of the method's clusters.
    int64_t* cluster_names  # (n_clusters,): offsets in schema.index.text, by label.
    # Only after ampdc_fit:
    int64_t n_rows
    int32_t* labels  # (n_rows,)
    uint8_t* outliers  # (n_rows,)
    float* outlier_scores  # (n_rows,), or NULL if the method has none.
    int64_t* centers  # (n_clusters,)
    int64_t graph_size
    int64_t* graph_rows  # (graph_size,), as are the next three.
    double* rho
    double* delta
    int64_t* parents

cdef extern ExecutionContext* begin_call(
    CallerContext* caller, const char* function, bint is_parallel
) noexcept nogil
cdef extern ampdc_status end_call(ExecutionContext* context) noexcept nogil
cdef extern void require_argument(
    CallerContext* caller, const char* name, const void* pointer
) noexcept nogil
cdef extern void* allocate_handle(ExecutionContext* context, size_t size) noexcept nogil
cdef extern void free_handle(void* handle) noexcept nogil
cdef extern ampdc_status return_handle(
    ExecutionContext* context, void* handle, void* output
) noexcept nogil
cdef extern void allocate_results(ExecutionContext* context, ModelHandle* model) noexcept nogil
