cdef class Objects:
    # Extension objects that code without the GIL can reach: (<Kind>objects.items[i]).method().
    cdef readonly tuple members
    cdef void **items
    cdef int count


cdef class NodeSet:
    cdef int[::1] nodes  # the first `count` of them, in order of arrival
    cdef unsigned char[::1] holds
    cdef int count


cdef inline void add(NodeSet members, int node) noexcept nogil:
    if node >= 0 and not members.holds[node]:
        members.holds[node] = True
        members.nodes[members.count] = node
        members.count += 1


cdef inline void clear(NodeSet members) noexcept nogil:
    while members.count:
        members.count -= 1
        members.holds[members.nodes[members.count]] = False
