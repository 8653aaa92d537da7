from libc.stdio cimport fputs, stderr
from libc.stdlib cimport realloc
from posix.unistd cimport _exit


cdef inline void *resized(void *block, size_t size) noexcept nogil:
    # In the middle of a proposal nothing can be raised, and the state is half written. So a failure ends the process.
    block = realloc(block, size)
    if block == NULL:
        fputs("error: Out of memory while sampling. With more memory, the same command resumes the run.\n", stderr)
        _exit(1)
    return block
