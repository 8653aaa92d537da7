"""Collections that work without the GIL."""

from cpython.mem cimport PyMem_Free, PyMem_Malloc

import numpy as np


cdef class Objects:
    def __cinit__(self, members):
        self.members = tuple(members)
        self.count = len(self.members)
        self.items = <void **>PyMem_Malloc(self.count * sizeof(void *))
        if self.items == NULL:
            raise MemoryError
        for i, member in enumerate(self.members):
            self.items[i] = <void *>member

    def __dealloc__(self):
        PyMem_Free(self.items)


cdef class NodeSet:
    def __init__(self, int size):
        self.nodes = np.zeros(size, np.intc)
        self.holds = np.zeros(size, np.uint8)
