"""The binding of the DensityPeaks sampler, whole and in stages for a partitioned table."""

import numpy as np

from libc.stdint cimport INT32_MAX, int64_t, uint32_t, uint64_t

from ampdc_c._columns cimport Columns, as_vector, copy_to_array, get_data_pointer
from ampdc_c._context cimport ContextHandle
from ampdc_c.core.data.table cimport Table
from ampdc_c.core.data.validation cimport validate_training_table
from ampdc_c.core.density_peaks cimport sample_keys, sampling
from ampdc_c.core.density_peaks.sample_keys cimport (
    EXTREMES_PER_COLUMN,
    SKETCH_SIZE,
    Extreme,
    KeyColumns,
)
from ampdc_c.core.density_peaks.sampling cimport Sample, Shortlist
from ampdc_c.core.runtime.context cimport ExecutionContext

EXTREME_DTYPE = np.dtype([("value", "f8"), ("row_hash", "u8"), ("is_shared", "i8")])


cdef int64_t count_extremes(Columns columns):
    return EXTREMES_PER_COLUMN * (columns.table.n_numeric + columns.table.n_categorical)


cdef int check_sizes(int64_t n_rows, int64_t size) except -1:
    if size < 1:
        raise ValueError(f"size must be positive, got {size}")
    if n_rows > INT32_MAX:
        raise ValueError(f"a partition has {n_rows} rows; the limit is {INT32_MAX}")
    return 0


cdef tuple copy_sample(const Sample* sample):
    return (
        copy_to_array(sample.rows, sample.table.n_rows, np.int64),
        copy_to_array(sample.table.row_weights, sample.table.n_rows, np.float64),
        sample.rows_per_weight,
    )


cdef KeyColumns rank_columns(ContextHandle handle, Columns columns, extremes) except *:
    extremes = as_vector(extremes, EXTREME_DTYPE, count_extremes(columns), "extremes")
    return sample_keys.rank_key_columns(
        &handle.context, &columns.table, <Extreme*>get_data_pointer(extremes)
    )


def draw_sample(Columns columns not None, int64_t size, n_threads=0):
    """Return the sample's row indices in content order, its weights and `rows_per_weight`."""
    cdef ContextHandle handle = ContextHandle(n_threads)
    cdef ExecutionContext* context = &handle.context
    cdef Table table = columns.table
    cdef Sample sample
    check_sizes(table.n_rows, size)
    with nogil:
        validate_training_table(context, &table)
        sampling.draw_sample(context, &context.scratch, &table, size, &sample)
    handle.raise_if_failed()
    return copy_sample(&sample)


def find_extremes(Columns columns not None):
    """Stage 1: return a partition's extremes, which `merge_extremes` combines."""
    cdef ContextHandle handle = ContextHandle(1)
    cdef Extreme* extremes
    with nogil:
        extremes = sample_keys.find_extremes(
            &handle.context,
            &columns.table,
            sample_keys.hash_weighted_columns(&handle.context, &columns.table),
        )
    handle.raise_if_failed()
    return copy_to_array(extremes, count_extremes(columns), EXTREME_DTYPE)


def merge_extremes(parts):
    """Return the extremes of the union of the partitions whose extremes are `parts`."""
    merged = np.array(parts[0], EXTREME_DTYPE).reshape(-1, EXTREMES_PER_COLUMN).ravel()
    for part in parts[1:]:
        other = as_vector(part, EXTREME_DTYPE, len(merged), "extremes")
        sample_keys.merge_extremes(
            <Extreme*>get_data_pointer(merged), <Extreme*>get_data_pointer(other), len(merged)
        )
    return merged


def sketch_key_prefixes(Columns columns not None, extremes):
    """Stage 2: return a partition's sketches, which merge by their elementwise minimum."""
    cdef ContextHandle handle = ContextHandle(1)
    cdef KeyColumns ranked = rank_columns(handle, columns, extremes)
    cdef uint32_t* sketches
    with nogil:
        sketches = sample_keys.sketch_key_prefixes(&handle.context, &columns.table, ranked)
    handle.raise_if_failed()
    return copy_to_array(sketches, ranked.count * SKETCH_SIZE, np.uint32)


def compute_fingerprints(Columns columns not None, extremes, sketches):
    """Stage 3: return an identifier of each row's content, whose high 32 bits are its key."""
    cdef ContextHandle handle = ContextHandle(1)
    cdef KeyColumns ranked = rank_columns(handle, columns, extremes)
    sketches = as_vector(sketches, np.uint32, ranked.count * SKETCH_SIZE, "sketches")
    cdef uint32_t* sketch_data = <uint32_t*>get_data_pointer(sketches)
    cdef uint64_t* hashes
    with nogil:
        hashes = sample_keys.hash_weighted_columns(&handle.context, &columns.table)
        sample_keys.make_fingerprints(&handle.context, &columns.table, ranked, sketch_data, hashes)
    handle.raise_if_failed()
    return copy_to_array(hashes, columns.table.n_rows, np.uint64)


def build_shortlist(fingerprints, weights, int64_t size):
    """Stage 4: return the indices and the total weights of the rows that could be sampled.

    The input must have either all or none of the table's rows with any one key.
    """
    cdef ContextHandle handle = ContextHandle(1)
    cdef Columns columns = Columns(len(fingerprints), row_weights=weights)
    fingerprints = as_vector(fingerprints, np.uint64, columns.n_rows, "fingerprints")
    cdef uint64_t* data = <uint64_t*>get_data_pointer(fingerprints)
    cdef Shortlist shortlist
    check_sizes(columns.table.n_rows, size)
    with nogil:
        shortlist = sampling.build_shortlist(&handle.context, &columns.table, data, size)
    handle.raise_if_failed()
    return (
        copy_to_array(shortlist.rows, shortlist.count, np.int64),
        copy_to_array(shortlist.weights, shortlist.count, np.float64),
    )


def select_sample(Columns shortlisted not None, fingerprints, int64_t size, double total_weight):
    """Stage 5: return what `draw_sample` does, with indices into `shortlisted`."""
    cdef ContextHandle handle = ContextHandle(1)
    cdef ExecutionContext* context = &handle.context
    fingerprints = as_vector(fingerprints, np.uint64, shortlisted.n_rows, "fingerprints")
    cdef uint64_t* data = <uint64_t*>get_data_pointer(fingerprints)
    cdef Sample sample
    check_sizes(shortlisted.table.n_rows, size)
    if shortlisted.row_weights is not None and not (shortlisted.row_weights > 0).all():
        raise ValueError("the weights of a shortlist must be positive")
    with nogil:
        sampling.select_sample(
            context, &context.scratch, &shortlisted.table, data, size, total_weight, &sample
        )
    handle.raise_if_failed()
    return copy_sample(&sample)
