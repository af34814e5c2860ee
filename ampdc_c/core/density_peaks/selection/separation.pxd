from ampdc_c.core.density_peaks.mixture.em cimport EmState
from ampdc_c.core.density_peaks.parameters cimport MAX_SEPARATED_OVERLAP, SIGNIFICANT_Z
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef enum:
    MAX_TESTED_CLUSTERS = 512  # The test takes memory quadratic in k.

# The least separated pair of a partition's clusters.
cdef struct Separation:
    double overlap  # The density at the bottom of their valley over that at the lower peak.
    double dip_z_score  # The difference of the two, in standard errors.

cdef extern Separation compute_min_separation(ExecutionContext* context, EmState* em) noexcept nogil


cdef inline bint are_clusters_separated(Separation separation) noexcept nogil:
    return (
        separation.overlap <= MAX_SEPARATED_OVERLAP and separation.dip_z_score >= SIGNIFICANT_Z - 1
    )
