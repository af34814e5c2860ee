"""Dense symmetric linear algebra, so that the C library needs no LAPACK. Matrices are row-major."""

from libc.math cimport copysign, fabs, log, sqrt


cdef inline double compute_dot(const double* first, const double* second, int count) noexcept nogil:
    cdef double even = 0, odd = 0
    cdef int i
    for i in range(0, count - 1, 2):
        even += first[i] * second[i]
        odd += first[i + 1] * second[i + 1]
    return even + odd + (first[count - 1] * second[count - 1] if count % 2 else 0)


cdef double factor_cholesky(double* matrix, int size) noexcept nogil:
    """Overwrite the lower triangle with L, where L L' = `matrix`; return log det `matrix`."""
    cdef double log_determinant = 0, value
    cdef double* row
    cdef int i, j
    for i in range(size):
        row = matrix + i * size
        for j in range(i):
            row[j] = (row[j] - compute_dot(row, matrix + j * size, j)) / matrix[j * size + j]
        value = row[i] - compute_dot(row, row, i)
        value = value if value > 1e-9 else 1e-9  # Rounding may leave a singular matrix.
        row[i] = sqrt(value)
        log_determinant += log(value)
    return log_determinant


cdef void solve_lower(const double* factor, int size, double* vector) noexcept nogil:
    """Overwrite `vector` with the solution x of L x = `vector`."""
    cdef int i
    for i in range(size):
        vector[i] = (vector[i] - compute_dot(factor + i * size, vector, i)) / factor[i * size + i]


cdef double invert_positive_definite(double* matrix, int size) noexcept nogil:
    """Invert in place, reading only the lower triangle; return log det of the input."""
    cdef double log_determinant = factor_cholesky(matrix, size)
    cdef double* row
    cdef int i, j
    # Row j of the upper triangle becomes column j of the inverse of L.
    for j in range(size):
        row = matrix + j * size
        row[j] = 1 / row[j]
        for i in range(j + 1, size):
            row[i] = -compute_dot(matrix + i * size + j, row + j, i - j) / matrix[i * size + i]
    for i in range(size):
        for j in range(i + 1):
            matrix[i * size + j] = compute_dot(
                matrix + i * size + i, matrix + j * size + i, size - i
            )
    for i in range(size):
        for j in range(i):
            matrix[j * size + i] = matrix[i * size + j]
    return log_determinant


cdef void tridiagonalize(
    double* matrix, int size, double* diagonal, double* vectors, double* workspace
) noexcept nogil:
    """Apply Householder reflections; `workspace[:size]` gets the subdiagonal."""
    cdef double* update = workspace + size
    cdef double* reflector
    cdef double* row
    cdef double norm, scale, product
    cdef int count, step, i, j
    for i in range(size * size):
        vectors[i] = i % (size + 1) == 0
    for step in range(size):
        count, reflector = size - step - 1, matrix + step * (size + 1) + 1
        diagonal[step], workspace[step] = reflector[-1], 0
        norm = sqrt(compute_dot(reflector, reflector, count))
        if not norm > 1e-150:
            continue
        workspace[step] = -copysign(norm, reflector[0])
        reflector[0] -= workspace[step]
        scale = 2 / compute_dot(reflector, reflector, count)
        for i in range(count):
            update[i] = scale * compute_dot(reflector + (i + 1) * size, reflector, count)
        product = 0.5 * scale * compute_dot(update, reflector, count)
        for i in range(count):
            update[i] -= product * reflector[i]
        for i in range(count):
            row = reflector + (i + 1) * size
            for j in range(count):
                row[j] -= reflector[i] * update[j] + update[i] * reflector[j]
        for j in range(size):
            update[j] = 0
        for i in range(count):
            for j in range(size):
                update[j] += reflector[i] * vectors[(step + 1 + i) * size + j]
        for i in range(count):
            row, product = vectors + (step + 1 + i) * size, scale * reflector[i]
            for j in range(size):
                row[j] -= product * update[j]


cdef void decompose_symmetric(
    double* matrix, int size, double* values, double* vectors, double* workspace
) noexcept nogil:
    """Compute the unordered eigenvalues and eigenvectors by implicit QR with Wilkinson shifts.

    `matrix` (size, size) is destroyed, row i of `vectors` (size, size) belongs to `values[i]`, and
    `workspace` has 2 * size elements.
    """
    cdef double* links = workspace
    cdef double* row
    cdef double half_gap, x, z, radius, cosine, sine, first, second, link
    cdef int last = size - 1, start, n_steps = 0, i, j
    tridiagonalize(matrix, size, values, vectors, workspace)
    while last > 0 and n_steps < 30 * size:
        start = last
        while start and fabs(links[start - 1]) > 1e-14 * fabs(values[start - 1] + values[start]):
            start -= 1
        if start == last:
            last -= 1
            continue
        n_steps += 1
        half_gap, link = (values[last - 1] - values[last]) / 2, links[last - 1]
        radius = half_gap + copysign(sqrt(half_gap * half_gap + link * link), half_gap)
        x, z = values[start] - values[last] + link * link / radius, links[start]
        for i in range(start, last):
            radius = sqrt(x * x + z * z)
            if radius == 0:
                break
            cosine, sine = x / radius, z / radius
            if i > start:
                links[i - 1] = radius
            first, second, link = values[i], values[i + 1], links[i]
            values[i] = cosine * cosine * first + 2 * cosine * sine * link + sine * sine * second
            values[i + 1] = first + second - values[i]
            x = links[i] = cosine * sine * (second - first) + (cosine * cosine - sine * sine) * link
            if i + 1 < last:
                z = sine * links[i + 1]
                links[i + 1] *= cosine
            row = vectors + i * size
            for j in range(size):
                first, second = row[j], row[size + j]
                row[j], row[size + j] = (
                    cosine * first + sine * second, cosine * second - sine * first
                )
