"""Contexts and their options."""

from libc.math cimport floor
from libc.stdint cimport INT32_MAX, int64_t
from libc.stdlib cimport calloc, free

from ampdc_c.core.amdpc.amdpc_fit cimport (
    CUTOFF,
    AmdpcOptions,
    DensityKind,
    get_default_amdpc_options,
)
from ampdc_c.core.density_peaks.candidate_model cimport DEFAULT_SAMPLE_SIZE, MIN_SAMPLE_SIZE
from ampdc_c.core.runtime.context cimport (
    AMPDC_INVALID,
    ExecutionContext,
    ampdc_progress,
    ampdc_status,
    set_invalid_argument,
)
from ampdc_c.library.handles cimport CallerContext, begin_call, end_call


cimport ampdc_c.libampdc as header


cdef public int ampdc_version() noexcept nogil:
    return header.AMPDC_VERSION


cdef public CallerContext* ampdc_context_new() noexcept nogil:
    cdef CallerContext* caller = <CallerContext*>calloc(1, sizeof(CallerContext))
    if caller != NULL:
        caller.sample_size = DEFAULT_SAMPLE_SIZE
        caller.amdpc_options = get_default_amdpc_options()
    return caller


cdef public void ampdc_context_free(CallerContext* caller) noexcept nogil:
    free(caller)


cdef public const char* ampdc_message(const CallerContext* caller) noexcept nogil:
    if caller == NULL:
        return "argument 'context' is NULL"
    return caller.context.message


cdef int64_t parse_integer_option(
    ExecutionContext* context, header.ampdc_option option, double value, int64_t maximum
) noexcept nogil:
    if 0 <= value <= maximum and value == floor(value):
        return <int64_t>value
    set_invalid_argument(context, "option %lld must be an integer from 0 to %lld", option, maximum)
    return 0


cdef public ampdc_status ampdc_set(
    CallerContext* caller, header.ampdc_option option, double value
) noexcept nogil:
    """The fit validates what depends on other options or on the table."""
    if caller == NULL:
        return AMPDC_INVALID
    cdef ExecutionContext* context = begin_call(caller, "ampdc_set", False)
    cdef CallerContext updated = caller[0]
    cdef AmdpcOptions* amdpc = &updated.amdpc_options
    if option == header.AMPDC_THREADS:
        updated.n_threads = parse_integer_option(context, option, value, INT32_MAX)
    elif option == header.AMPDC_N_CLUSTERS:
        updated.n_clusters = parse_integer_option(context, option, value, INT32_MAX)
    elif option == header.AMPDC_MAX_CLUSTERS:
        updated.max_clusters = parse_integer_option(context, option, value, INT32_MAX)
    elif option == header.AMPDC_INCLUDE_ROWS:
        updated.include_rows = parse_integer_option(context, option, value, 1)
    elif option == header.AMPDC_DENSITY:
        amdpc.density = <DensityKind>parse_integer_option(context, option, value, CUTOFF)
    elif option == header.AMPDC_N_NEIGHBORS:
        amdpc.n_neighbors = parse_integer_option(context, option, value, INT32_MAX)
    elif option == header.AMPDC_NEIGHBOR_SHARE:
        amdpc.neighbor_fraction = value
    elif option == header.AMPDC_CUTOFF:
        amdpc.cutoff = value
    elif option == header.AMPDC_CUTOFF_QUANTILE:
        amdpc.cutoff_quantile = value
    elif option == header.AMPDC_EUCLIDEAN:
        amdpc.euclidean = parse_integer_option(context, option, value, 1)
    elif option == header.AMPDC_MAX_ROWS:
        amdpc.max_rows = parse_integer_option(context, option, value, INT32_MAX)
    elif option == header.AMPDC_SAMPLE_SIZE:
        updated.sample_size = parse_integer_option(context, option, value, INT32_MAX)
        if updated.sample_size < MIN_SAMPLE_SIZE:
            set_invalid_argument(
                context,
                "AMPDC_SAMPLE_SIZE must be at least %lld, not %lld",
                MIN_SAMPLE_SIZE,
                updated.sample_size,
            )
    else:
        set_invalid_argument(
            context, "version %lld of the library has no option %lld", header.AMPDC_VERSION, option
        )
    if not context.status:
        caller[0] = updated
    return end_call(context)


cdef public ampdc_status ampdc_set_progress(
    CallerContext* caller, ampdc_progress progress, void* user_data
) noexcept nogil:
    if caller == NULL:
        return AMPDC_INVALID
    caller.progress, caller.user_data = progress, user_data
    return end_call(begin_call(caller, "ampdc_set_progress", False))
