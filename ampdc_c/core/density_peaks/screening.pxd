from libc.stdint cimport int32_t, int64_t, uint8_t

from ampdc_c.core.data.table cimport Table
from ampdc_c.core.density_peaks.preprocessing cimport ColumnDiscretization
from ampdc_c.core.runtime.context cimport ExecutionContext


cdef struct ChiSquared:
    double statistic
    double degrees_of_freedom

cdef struct Screening:
    double* z_scores  # (columns,): the significance of each column's dependence or valley.
    bint has_dependence  # Whether the used columns are dependent beyond chance.

cdef extern ChiSquared test_independence(
    const uint8_t* first, const uint8_t* second, const double* weights, int64_t n_rows, int64_t step
) noexcept nogil
cdef extern double convert_chi2_to_z(ChiSquared test) noexcept nogil
cdef extern Screening screen_columns(
    ExecutionContext* context,
    const Table* sample,
    const ColumnDiscretization* discretization,
    const int32_t* groups,
    bint drop_noise,
    double* weights,
) noexcept nogil
