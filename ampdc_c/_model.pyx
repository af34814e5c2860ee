"""The base class of fitted models, and their conversion to and from NumPy arrays."""

import numpy as np

from ampdc_c._columns cimport copy_to_array, get_data_pointer
from ampdc_c._context cimport ContextHandle
from ampdc_c.core.runtime.arena cimport arena_rewind
from ampdc_c.core.runtime.context cimport set_invalid_argument
from ampdc_c.core.serialization.archive cimport ArchiveEntry, add_entry, open_archive
from ampdc_c.core.serialization.binary_format cimport write_archive


# By ElementType.
DTYPES = tuple(map(np.dtype, ("uint8", "int32", "int64", "float32", "float64")))


cdef list add_arrays(ModelArchive* archive, arrays):
    """Add the vectors of supported types. The result owns their data and must outlive `archive`."""
    owners = []
    for name, array in arrays.items():
        if array.ndim == 1 and array.dtype in DTYPES:
            array, name = np.ascontiguousarray(array), name.encode()
            owners.append(array)
            add_entry(archive, name, DTYPES.index(array.dtype), len(array), get_data_pointer(array))
    return owners


def pack_arrays(arrays):
    """Return named vectors as bytes, in the format that `ampdc_model_deserialize` reads."""
    cdef ContextHandle handle = ContextHandle()
    cdef ModelArchive archive = open_archive(&handle.context, NULL, False)
    owners = add_arrays(&archive, arrays)
    handle.raise_if_failed()
    if len(owners) != len(arrays):
        raise TypeError(f"every array must be one-dimensional, with a dtype in {DTYPES}")
    buffer = bytearray(write_archive(&archive, NULL))
    write_archive(&archive, get_data_pointer(buffer))
    return bytes(buffer)


cdef class Model:
    """A fitted model. It is immutable, so threads may share it."""

    def __init__(self):
        raise TypeError("create a model with fit or from_arrays")

    def __dealloc__(self):
        arena_rewind(&self.arena, NULL)

    cdef void serialize(self, ModelArchive* archive) noexcept:
        set_invalid_argument(archive.context, "Model is an abstract class", 0, 0)

    def to_arrays(self, include_rows=True):
        """Return the model as named vectors; `include_rows` adds the optional training rows."""
        cdef ContextHandle handle = ContextHandle()
        cdef ModelArchive archive = open_archive(&handle.context, NULL, include_rows)
        cdef ArchiveEntry entry
        self.serialize(&archive)
        handle.raise_if_failed()
        arrays = {}
        for entry in archive.entries[:archive.n_entries]:
            dtype = DTYPES[entry.element_type]
            arrays[entry.name.decode()] = copy_to_array(entry.data, entry.count, dtype)
        return arrays

    @classmethod
    def from_arrays(cls, arrays):
        """Invert `to_arrays`, ignoring other keys. Raises ValueError if an array is invalid."""
        cdef Model model = cls.__new__(cls)
        cdef ContextHandle handle = ContextHandle()
        cdef ModelArchive archive = open_archive(&handle.context, &model.arena, False)
        owners = add_arrays(&archive, arrays)
        model.serialize(&archive)
        del owners
        handle.raise_if_failed()
        return model

    def __reduce__(self):
        return unpickle_model, (type(self), self.to_arrays())

    @property
    def shape(self):
        """The numbers of numeric and of categorical columns."""
        return self.metric.n_numeric, self.metric.n_categorical

    @property
    def mismatch(self):
        """The cost of a mismatch in each categorical column."""
        return copy_to_array(self.metric.mismatch, self.metric.n_categorical, np.float64)


def unpickle_model(model_type, arrays):
    """Call `from_arrays`; cloudpickle (Dask, joblib) cannot pickle a compiled class method."""
    return model_type.from_arrays(arrays)


cdef Columns copy_table(const Table* table):
    return Columns(
        table.n_rows,
        copy_to_array(table.numbers[0], (table.n_numeric, table.n_rows), np.float64),
        copy_to_array(table.codes[0], (table.n_categorical, table.n_rows), np.int32),
        copy_to_array(table.n_levels, table.n_categorical, np.int32),
        copy_to_array(table.column_weights, table.n_numeric + table.n_categorical, np.float64),
        copy_to_array(table.row_weights, table.n_rows, np.float64),
    )


cdef tuple copy_graph_arrays(const DecisionGraph* graph):
    return (
        copy_to_array(graph.rho, graph.n_points, np.float64),
        copy_to_array(graph.delta, graph.n_points, np.float64),
        copy_to_array(graph.parent, graph.n_points, np.int32),
    )
