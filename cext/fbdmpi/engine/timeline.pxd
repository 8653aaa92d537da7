from fbdmpi.engine.tree cimport TimeTree


cdef struct Dated:
    double age
    int node


cdef class Timeline:
    # The nodes of the time tree, youngest first and then by number, without the joints of sampled ancestors.
    cdef TimeTree tree
    cdef Dated *nodes
    cdef int count

    cdef void sort(self) noexcept nogil
