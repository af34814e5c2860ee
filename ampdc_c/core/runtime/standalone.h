/* Included ahead of every Cython module that is linked but never imported. With its entry point
 * static and unused, the compiler drops the module's initialization code. */
#include <Python.h>

#undef PyMODINIT_FUNC
#define PyMODINIT_FUNC static inline PyObject *
