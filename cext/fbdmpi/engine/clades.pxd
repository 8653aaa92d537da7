from libc.stdint cimport int64_t

from fbdmpi.engine.reduction cimport Reduction


cdef class Clades(Reduction):
    # Groups that must be clades once the tree is reduced to a common set of taxa. Each of those taxa has a random
    # key and a node has the exclusive or of the keys below it, so a change is checked only along its own path.
    cdef int64_t[::1] key
    cdef int64_t[::1] wanted  # the groups' keys, sorted
    cdef int[::1] group_at  # for each node, its index in `wanted`, or -1
    cdef int[::1] node_of  # the reverse
    cdef int missing  # how many groups are no clade
    cdef bint is_negative  # its one group must then not be a clade

    cdef int find(self, int64_t key) noexcept nogil


cdef class Crown:
    # The common ancestor of some taxa: a group of `clades`, or without them the one taxon `group`.
    cdef Clades clades
    cdef int group


cdef inline int crown_node(Crown crown) noexcept nogil:
    return crown.group if crown.clades is None else crown.clades.node_of[crown.group]
