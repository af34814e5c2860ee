from libc.stdint cimport int32_t

from ampdc_c.core.density_peaks.mixture.kernels cimport Mixture
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles
from ampdc_c.core.runtime.context cimport Arena, ExecutionContext


cdef struct PrototypeInput:
    const SampleTiles* tiles
    const int32_t* labels  # (rows,): -1 for a row in no cluster.
    const double* weights  # (columns,)
    int n_clusters
    double smoothing  # The weight of a prototype's two nearest rows against its own row's.
    # With `smoothing` 0, a prototype is its row, and a missing cell differs from an observed one.

cdef extern int32_t* fit_prototype_classifier(
    ExecutionContext* context, Arena* arena, const PrototypeInput* inputs, Mixture* mixture
) noexcept nogil
