"""Weighted histograms of every column, in one parallel pass."""

import numpy as np

from libc.stdint cimport int32_t, int64_t, uint32_t

from ampdc_c._columns cimport Columns, as_vector, get_data_pointer
from ampdc_c._context cimport ContextHandle
from ampdc_c.core.data.table cimport Table, get_row_weight
from ampdc_c.core.runtime.parallel cimport run_parallel_for


cdef enum:
    SEARCH_WIDTH = 8  # Rows searched together, so that their dependent loads overlap.

cdef struct HistogramArgs:
    const Table* table
    const double* edges  # (n_numeric, edge_stride), padded with NaN.
    int64_t edge_stride  # A power of two that exceeds every column's edge count.
    const int64_t* offsets  # (columns + 1,): the start of each column in `counts`.
    double* counts  # Output, zeroed.


cdef inline void count_row_group(
    const HistogramArgs* args, int64_t column, int64_t first_row, int row_count
) noexcept nogil:
    """Find the bins of some rows by a branch-free binary search, and add their weights."""
    cdef const double* values = args.table.numbers[column] + first_row
    cdef const double* edges = args.edges + column * args.edge_stride
    cdef double* counts = args.counts + args.offsets[column]
    cdef int64_t missing_bin = args.offsets[column + 1] - args.offsets[column] - 1
    cdef int64_t step = args.edge_stride // 2
    cdef int64_t bins[SEARCH_WIDTH]
    cdef int i
    for i in range(row_count):
        bins[i] = 0
    while step:
        for i in range(row_count):
            bins[i] += step & -<int64_t>(edges[bins[i] + step - 1] <= values[i])
        step >>= 1
    for i in range(row_count):
        bins[i] |= missing_bin & -<int64_t>(values[i] != values[i])  # The search gives 0 for NaN.
        counts[bins[i]] += get_row_weight(args.table, first_row + i)


cdef void count_codes(const HistogramArgs* args, int64_t column) noexcept nogil:
    cdef const int32_t* codes = args.table.codes[column - args.table.n_numeric]
    cdef double* counts = args.counts + args.offsets[column]
    cdef uint32_t missing_bin = args.offsets[column + 1] - args.offsets[column] - 1
    cdef int64_t row
    for row in range(args.table.n_rows):
        counts[min(<uint32_t>codes[row], missing_bin)] += get_row_weight(args.table, row)


cdef void count_column(void* task_args, int64_t column, int thread) noexcept nogil:
    cdef const HistogramArgs* args = <HistogramArgs*>task_args
    cdef int64_t group, group_count = args.table.n_rows // SEARCH_WIDTH
    if column >= args.table.n_numeric:
        count_codes(args, column)
        return
    for group in range(group_count):
        count_row_group(args, column, group * SEARCH_WIDTH, SEARCH_WIDTH)
    count_row_group(args, column, group_count * SEARCH_WIDTH, args.table.n_rows % SEARCH_WIDTH)


def count_column_bins(Columns columns not None, edges, n_threads=0):
    """Return an array of summed row weights for each column, numeric columns first.

    `edges` has the ascending bin edges of each numeric column; a value at an edge is in the bin
    above it. A categorical column has a bin for each level and one for unseen levels. The last bin
    of every column is for missing values.
    """
    cdef ContextHandle handle = ContextHandle(n_threads)
    cdef int64_t column_count = columns.table.n_numeric + columns.table.n_categorical
    edge_counts = as_vector([len(each) for each in edges], np.int64, len(columns.numeric), "edges")
    if (columns.n_levels < 0).any():
        raise ValueError("n_levels must not be negative")
    padded_edges = np.full((len(edges), 1 << int(edge_counts.max(initial=0)).bit_length()), np.nan)
    for index, column_edges in enumerate(edges):
        padded_edges[index, : len(column_edges)] = column_edges
    offsets = np.append(0, np.cumsum(np.append(edge_counts, columns.n_levels) + 2))
    counts = np.zeros(offsets[column_count])
    cdef HistogramArgs args = HistogramArgs(
        &columns.table,
        <double*>get_data_pointer(padded_edges),
        padded_edges.shape[1],
        <int64_t*>get_data_pointer(offsets),
        <double*>get_data_pointer(counts),
    )
    cdef double work = 10.0 * columns.table.n_rows
    with nogil:
        run_parallel_for(&handle.context, "histograms", count_column, &args, column_count, work)
    handle.raise_if_failed()
    return np.split(counts, offsets[1:])[:column_count]
