from ampdc_c.core.runtime.context cimport ExecutionContext


cdef class ContextHandle:
    cdef ExecutionContext context
    cdef object error
    cdef int raise_if_failed(self) except -1
