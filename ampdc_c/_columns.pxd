from ampdc_c.core.data.table cimport Table


cdef class Columns:
    cdef Table table
    cdef object pointers
    cdef readonly tuple numeric
    cdef readonly tuple codes
    cdef readonly object n_levels
    cdef readonly object column_weights
    cdef readonly object row_weights

cdef void* get_data_pointer(object array) except? NULL
cdef object copy_to_array(const void* data, object count, object dtype)
cdef object as_vector(object values, object dtype, object length, str name)
