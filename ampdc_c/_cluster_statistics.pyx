"""The binding of the per-cluster summary."""

import numpy as np

from libc.stdint cimport int32_t, int64_t

from ampdc_c._columns cimport Columns, as_vector, get_data_pointer
from ampdc_c._context cimport ContextHandle
from ampdc_c.core.statistics.cluster_statistics cimport LevelProfile, Profiles, profile_clusters
from ampdc_c.core.statistics.quantiles cimport Grouping, NumberProfile


def compute_cluster_statistics(
    Columns columns not None, labels, exemplars, is_normalized=False, n_threads=0
):
    """Return each cluster's size, number profiles, level profiles and exemplar row's cells.

    Profiles are indexed by column, cluster (the whole table last) and field of the core's struct.
    `is_normalized` means that the row weights come from a fitted model, not from the user.
    """
    cdef ContextHandle handle = ContextHandle(n_threads)
    cdef int n_numeric = columns.table.n_numeric, n_categorical = columns.table.n_categorical
    cdef int64_t n_clusters = len(exemplars), cluster, row, column
    cdef bint skip_normalization = is_normalized
    labels = as_vector(labels, np.int32, columns.table.n_rows, "labels")
    sizes = np.zeros(n_clusters + 1)
    numbers = np.zeros((n_numeric, n_clusters + 1, sizeof(NumberProfile) // sizeof(double)))
    levels = np.zeros((n_categorical, n_clusters + 1, sizeof(LevelProfile) // sizeof(double)))
    cells = np.empty((n_numeric + n_categorical, n_clusters))
    cdef double* out = <double*>get_data_pointer(cells)
    for cluster, row in enumerate(exemplars):
        if not 0 <= row < columns.table.n_rows:
            raise ValueError(f"the table has no row {row}")
        for column in range(n_numeric):
            out[column * n_clusters + cluster] = columns.table.numbers[column][row]
        for column in range(n_categorical):
            out[(n_numeric + column) * n_clusters + cluster] = columns.table.codes[column][row]
    cdef Grouping rows = Grouping(
        columns.table.n_rows, n_clusters, <int32_t*>get_data_pointer(labels), NULL
    )
    cdef Profiles profiles = Profiles(
        <double*>get_data_pointer(sizes),
        <NumberProfile*>get_data_pointer(numbers),
        <LevelProfile*>get_data_pointer(levels),
    )
    with nogil:
        profile_clusters(&handle.context, &columns.table, rows, skip_normalization, profiles)
    handle.raise_if_failed()
    return sizes, numbers, levels, cells
