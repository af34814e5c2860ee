"""The binding of redundancy detection, which DensityPeaks runs as one of its stages."""

import numpy as np

from libc.stdint cimport int64_t

from ampdc_c._columns cimport Columns, copy_to_array
from ampdc_c._context cimport ContextHandle
from ampdc_c.core.data.table cimport Table
from ampdc_c.core.data.validation cimport validate_training_table
from ampdc_c.core.density_peaks.redundancy cimport (
    Redundancy,
    find_redundancy,
    reduce_table,
    serialize_redundancy,
)
from ampdc_c.core.density_peaks.sampling cimport Sample, draw_sample
from ampdc_c.core.runtime.arena cimport arena_rewind
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext
from ampdc_c.core.serialization.archive cimport ModelArchive, open_archive


cdef class ColumnReducer:
    """The redundancy of a table, found on the sample that DensityPeaks draws from it."""

    cdef Arena arena
    cdef Redundancy redundancy

    def __cinit__(self, Columns columns not None, int64_t sample_size=8192, n_threads=0):
        cdef ContextHandle handle = ContextHandle(n_threads)
        cdef ExecutionContext* context = &handle.context
        cdef Table table = columns.table
        cdef Sample sample
        if sample_size < 1:
            raise ValueError(f"sample_size must be positive, got {sample_size}")
        with nogil:
            validate_training_table(context, &table)
            draw_sample(context, &self.arena, &table, sample_size, &sample)
            if not context.status:
                find_redundancy(context, &self.arena, &sample.table, &self.redundancy)
        handle.raise_if_failed()

    def __dealloc__(self):
        arena_rewind(&self.arena, NULL)

    def get_relations(self):
        """Return the kind, the source and the reduced column of each input column."""
        cdef const Redundancy* redundancy = &self.redundancy
        cdef int n_columns = redundancy.n_numeric + redundancy.n_categorical
        return (
            copy_to_array(redundancy.kinds, n_columns, np.int32),
            copy_to_array(redundancy.sources, n_columns, np.int32),
            copy_to_array(redundancy.reduced_columns, n_columns, np.int32),
        )

    def reduce(self, Columns columns not None, n_threads=0, round_trip=False):
        """Return a reduced copy of `columns`; `round_trip` first saves and loads the redundancy."""
        cdef ContextHandle handle = ContextHandle(n_threads)
        cdef ExecutionContext* context = &handle.context
        cdef Redundancy redundancy = self.redundancy
        cdef int n_numeric = redundancy.n_numeric, n_categorical = redundancy.n_categorical, index
        cdef ModelArchive archive
        cdef Table out
        if (columns.table.n_numeric, columns.table.n_categorical) != (n_numeric, n_categorical):
            raise ValueError(f"expected {n_numeric} numeric, {n_categorical} categorical columns")
        if round_trip:
            archive = open_archive(context, NULL, False)
            serialize_redundancy(&archive, &redundancy, n_numeric, n_categorical)
            archive.arena, archive.is_loading = &context.scratch, True
            serialize_redundancy(&archive, &redundancy, n_numeric, n_categorical)
            handle.raise_if_failed()
        with nogil:
            reduce_table(context, &context.scratch, &redundancy, &columns.table, &out)
        handle.raise_if_failed()
        return Columns(
            out.n_rows,
            [
                copy_to_array(out.numbers[index], out.n_rows, float)
                for index in range(out.n_numeric)
            ],
            [
                copy_to_array(out.codes[index], out.n_rows, np.int32)
                for index in range(out.n_categorical)
            ],
            copy_to_array(out.n_levels, out.n_categorical, np.int32),
            copy_to_array(out.column_weights, out.n_numeric + out.n_categorical, float),
            columns.row_weights,
        )
