# From the header, since a `cimport` of numpy.random would need, on import, classes that come and go between versions.
cdef extern from "numpy/random/bitgen.h" nogil:
    ctypedef struct bitgen_t:
        void *state
        double (*next_double)(void *state) noexcept nogil


cdef class Random:
    cdef readonly object generator  # a NumPy bit generator, whose state is the whole state
    cdef bitgen_t *bits

    cdef double normal(self) noexcept nogil
    cdef double exponential(self) noexcept nogil
    # The logarithm of a gamma draw of rate 1, which for a small shape is far below the least double.
    cdef double log_gamma(self, double shape) noexcept nogil
    # A symmetric step of variance 1 that avoids tiny values (Yang and Rodriguez 2013).
    cdef double bactrian(self) noexcept nogil


cdef inline double uniform(Random random) noexcept nogil:
    return random.bits.next_double(random.bits.state)


cdef inline int below(Random random, int count) noexcept nogil:
    return <int>(uniform(random) * count)
