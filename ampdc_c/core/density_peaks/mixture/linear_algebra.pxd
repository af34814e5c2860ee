cdef extern double factor_cholesky(double* matrix, int size) noexcept nogil
cdef extern void solve_lower(const double* factor, int size, double* vector) noexcept nogil
cdef extern double invert_positive_definite(double* matrix, int size) noexcept nogil
cdef extern void decompose_symmetric(
    double* matrix, int size, double* values, double* vectors, double* workspace
) noexcept nogil
