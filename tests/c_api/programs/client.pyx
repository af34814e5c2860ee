"""An extension that clusters through the public declarations."""

from libc.stdint cimport int32_t

from ampdc_c cimport libampdc as lib


def two_clusters(values):
    cdef double[6] column = values
    cdef const double* numbers = column
    cdef lib.ampdc_context* context = lib.ampdc_context_new()
    cdef lib.ampdc_table* table = NULL
    cdef lib.ampdc_model* model = NULL
    cdef const int32_t* labels
    cdef bint failed
    try:
        with nogil:
            failed = (
                lib.ampdc_set(context, lib.AMPDC_N_CLUSTERS, 2)
                or lib.ampdc_table_new(context, 6, 1, &numbers, 0, NULL, NULL, &table)
                or lib.ampdc_fit(context, lib.AMPDC_EXACT, table, &model)
            )
        if failed:
            raise ValueError(lib.ampdc_message(context).decode())
        labels = lib.ampdc_labels(model)
        return [labels[row] for row in range(lib.ampdc_n_rows(model))]
    finally:
        lib.ampdc_model_free(model)
        lib.ampdc_table_free(table)
        lib.ampdc_context_free(context)
