cdef extern bint has_openmp() noexcept nogil
cdef extern int get_available_threads() noexcept nogil
cdef extern int resolve_thread_count(int n_threads) noexcept nogil
