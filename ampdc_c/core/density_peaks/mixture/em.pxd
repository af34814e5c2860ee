from libc.stdint cimport int32_t

from ampdc_c.core.density_peaks.mixture.component cimport MixtureState
from ampdc_c.core.density_peaks.mixture.sample_tiles cimport SampleTiles
from ampdc_c.core.density_peaks.mixture.whitening cimport Whitening
from ampdc_c.core.runtime.context cimport ExecutionContext


# A mixture being fitted by expectation-maximization, in scratch memory.
cdef struct EmState:
    MixtureState state
    double min_component_weight  # A tail whose components weigh less in total is a few outliers.
    int32_t* labels  # (rows,): -1 where the background is likelier than every component.
    double log_likelihood
    int max_chunks
    float* chunk_statistics
    double* chunk_log_likelihoods
    float* nll  # (threads, TILE, stride)

cdef extern void init_diagonal_em(
    ExecutionContext* context,
    const SampleTiles* tiles,
    double n_table_rows,
    int capacity,
    EmState* em,
) noexcept nogil
cdef extern void init_covariance_em(
    ExecutionContext* context,
    const Whitening* whitening,
    int covariance_type,
    int capacity,
    EmState* em,
) noexcept nogil
cdef extern void init_serial_em(
    ExecutionContext* context, const MixtureState* family, int capacity, EmState* em
) noexcept nogil
cdef extern double estimate_e_step_work(const MixtureState* state, int n_components) noexcept nogil
cdef extern void accumulate_statistics(
    ExecutionContext* context, EmState* em, int n_components
) noexcept nogil
cdef extern void remove_component(MixtureState* state, int component) noexcept nogil
cdef extern void run_m_step(MixtureState* state) noexcept nogil
cdef extern void run_em(
    ExecutionContext* context, EmState* em, int max_steps, double tolerance, bint may_prune
) noexcept nogil
