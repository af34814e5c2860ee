"""The binding of silhouettes, pairwise distances and what samples rows for them."""

import numpy as np

from libc.stdint cimport INT32_MAX, int64_t, uint64_t

from ampdc_c._columns cimport Columns, as_vector, get_data_pointer
from ampdc_c._context cimport ContextHandle
from ampdc_c._model cimport Model
from ampdc_c.core.data.row_hash cimport RowGroups, group_labeled_rows, hash_rows
from ampdc_c.core.statistics.silhouette cimport compute_pairwise_distances, compute_silhouettes


cdef int validate_shape(Model model, Columns columns) except -1:
    if model.shape != (columns.table.n_numeric, columns.table.n_categorical):
        raise ValueError("the model needs %d numeric and %d categorical columns" % model.shape)
    if not 1 <= columns.table.n_rows <= INT32_MAX:
        raise ValueError(f"the table needs from 1 to {INT32_MAX} rows")
    return 0


def find_distinct_rows(Columns columns not None, labels, n_clusters, n_threads=0):
    """Return the index, label and total weight of each distinct row, by label and then by hash."""
    cdef ContextHandle handle = ContextHandle(n_threads)
    cdef int64_t count = columns.table.n_rows
    cdef int label_bits = max(1, n_clusters.bit_length())
    labels = as_vector(labels, np.int64, count, "labels")
    arrays = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.float64)
    cdef const int64_t* row_labels = <int64_t*>get_data_pointer(labels)
    cdef RowGroups groups = RowGroups(
        <int64_t*>get_data_pointer(arrays[0]),
        <int64_t*>get_data_pointer(arrays[1]),
        <double*>get_data_pointer(arrays[2]),
    )
    with nogil:
        count = group_labeled_rows(&handle.context, &columns.table, row_labels, label_bits, groups)
    handle.raise_if_failed()
    return tuple([array[:count] for array in arrays])


def compute_row_hashes(Columns columns not None, n_threads=0):
    """Return a 64-bit hash of each row's cells."""
    cdef ContextHandle handle = ContextHandle(n_threads)
    hashes = np.empty(columns.table.n_rows, np.uint64)
    cdef uint64_t* out = <uint64_t*>get_data_pointer(hashes)
    with nogil:
        hash_rows(&handle.context, &columns.table, out)
    handle.raise_if_failed()
    return hashes


def compute_distances(Model model not None, Columns columns not None, n_threads=0):
    """Return the distances between all rows, up to a common factor."""
    cdef ContextHandle handle = ContextHandle(n_threads)
    validate_shape(model, columns)
    matrix = np.zeros((columns.table.n_rows, columns.table.n_rows), np.float32)
    cdef float* out = <float*>get_data_pointer(matrix)
    with nogil:
        compute_pairwise_distances(
            &handle.context, model.metric, &columns.table, &columns.table, out
        )
    handle.raise_if_failed()
    np.fill_diagonal(matrix, 0)  # Missing numbers would add their variance.
    return matrix


def compute_silhouette_widths(Model model not None, Columns columns not None, counts, n_threads=0):
    """Return each row's silhouette. The rows are grouped by cluster, with `counts` in each."""
    cdef ContextHandle handle = ContextHandle(n_threads)
    validate_shape(model, columns)
    counts = np.asarray(counts, np.int64)
    if counts.ndim != 1 or len(counts) < 2 or counts.min() < 1:
        raise ValueError("counts must hold two or more positive cluster sizes")
    if sum(counts.tolist()) != columns.table.n_rows:
        raise ValueError(f"counts must sum to the row count, {columns.table.n_rows}")
    cluster_ends, widths = np.cumsum(counts), np.zeros(columns.table.n_rows)
    cdef int64_t n_clusters = len(cluster_ends)
    cdef int64_t* ends = <int64_t*>get_data_pointer(cluster_ends)
    cdef double* out = <double*>get_data_pointer(widths)
    with nogil:
        compute_silhouettes(&handle.context, model.metric, &columns.table, ends, n_clusters, out)
    handle.raise_if_failed()
    return widths
