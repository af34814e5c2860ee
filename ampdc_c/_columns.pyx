"""NumPy arrays as the core's pointers and tables."""

import numpy as np

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport int32_t
from libc.string cimport memcpy


cdef void* get_data_pointer(object array) except? NULL:
    """Return the data of a contiguous array, valid while the caller references the array."""
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    PyBuffer_Release(&view)
    return view.buf


cdef object copy_to_array(const void* data, object count, object dtype):
    array = np.empty(count, dtype)
    if array.size:
        memcpy(get_data_pointer(array), data, array.nbytes)
    return array


cdef object as_vector(object values, object dtype, object length, str name):
    array = np.ascontiguousarray(values, dtype)
    if array.shape != (length,):
        raise ValueError(f"{name} has shape {array.shape}, but must have shape ({length},)")
    return array if array.flags.aligned else array.copy()


cdef class Columns:
    """A table as the core reads it. Contiguous arrays of the right dtype are not copied.

    NaN is a missing number. Codes are 0 to n_levels - 1; -1 is missing, and n_levels, in query
    rows, is an unseen level. `column_weights` lists the numeric columns first.
    """

    def __cinit__(
        self, n_rows, numeric=(), codes=(), n_levels=(), column_weights=None, row_weights=None
    ):
        self.numeric = tuple(
            [as_vector(column, np.float64, n_rows, "numeric") for column in numeric]
        )
        self.codes = tuple([as_vector(column, np.int32, n_rows, "codes") for column in codes])
        self.n_levels = as_vector(n_levels, np.int32, len(self.codes), "n_levels")
        columns = self.numeric + self.codes
        if column_weights is None:
            column_weights = np.ones(len(columns))
        self.column_weights = as_vector(column_weights, np.float64, len(columns), "column_weights")
        if row_weights is not None:
            self.row_weights = as_vector(row_weights, np.float64, n_rows, "sample_weight")
            self.table.row_weights = <double*>get_data_pointer(self.row_weights)
        self.pointers = np.empty(len(columns), np.uintp)
        cdef void** pointers = <void**>get_data_pointer(self.pointers)
        for index, column in enumerate(columns):
            pointers[<Py_ssize_t>index] = get_data_pointer(column)
        self.table.n_rows = <size_t>n_rows
        self.table.n_numeric = len(self.numeric)
        self.table.n_categorical = len(self.codes)
        self.table.numbers = <double**>pointers
        self.table.codes = <int32_t**>(pointers + self.table.n_numeric)
        self.table.n_levels = <int32_t*>get_data_pointer(self.n_levels)
        self.table.column_weights = <double*>get_data_pointer(self.column_weights)

    @property
    def n_rows(self):
        return self.table.n_rows

    def take(self, rows):
        """Return the rows at the indices `rows`."""
        return Columns(
            len(rows),
            [column[rows] for column in self.numeric],
            [column[rows] for column in self.codes],
            self.n_levels,
            self.column_weights,
            None if self.row_weights is None else self.row_weights[rows],
        )

    def __reduce__(self):
        return Columns, (
            self.n_rows,
            self.numeric,
            self.codes,
            self.n_levels,
            self.column_weights,
            self.row_weights,
        )
