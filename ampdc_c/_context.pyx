"""The Python side of an execution context: progress callbacks, and errors as exceptions."""

from ampdc_c._progress import listener

from cpython.exc cimport PyErr_CheckSignals

from ampdc_c.core.runtime.arena cimport arena_rewind
from ampdc_c.core.runtime.context cimport AMPDC_CANCELLED, AMPDC_NO_MEMORY, init_context
from ampdc_c.core.runtime.kernels cimport get_simd_kernels


cimport ampdc_c.core.runtime.threads as threads


class InvalidParameterError(ValueError):
    """An option that the core rejected. Its message is "<parameter> <problem>"."""

    @property
    def parameter(self):
        return str(self).partition(" ")[0]

    @property
    def problem(self):
        return str(self).partition(" ")[2]


cdef int report_progress(const char* stage, double fraction, void* handle) noexcept with gil:
    try:
        PyErr_CheckSignals()
        callback = listener.get()
        if callback is not None:
            callback(stage.decode(), fraction)
    except BaseException as error:
        (<ContextHandle>handle).error = error
        return 1
    return 0


cdef class ContextHandle:
    """Owns the context of one call: pass `&handle.context`, then call `raise_if_failed`.

    Scratch memory stays valid for as long as the handle is referenced.
    """

    def __cinit__(self, int n_threads=1):
        init_context(&self.context, n_threads, report_progress, <void*>self)

    def __dealloc__(self):
        arena_rewind(&self.context.scratch, NULL)

    cdef int raise_if_failed(self) except -1:
        if self.context.status == AMPDC_CANCELLED:
            error, self.error = self.error, None
            raise error
        if self.context.status == AMPDC_NO_MEMORY:
            raise MemoryError(self.context.message.decode())
        if self.context.parameter != NULL:
            raise InvalidParameterError(self.context.message.decode())
        if self.context.status:
            raise ValueError(self.context.message.decode())
        return 0


def has_openmp():
    """Return whether the core was built with OpenMP."""
    return threads.has_openmp()


def available_threads():
    """Return the number of threads that a call uses by default."""
    return threads.get_available_threads()


def vector_paths():
    """Return the SIMD paths that this processor supports, fastest first; AMPDC_SIMD picks one."""
    names = []
    while get_simd_kernels(len(names)) != NULL:
        names.append(get_simd_kernels(len(names)).name.decode())
    return names
