from fbdmpi.engine.moves.move cimport Move


cdef struct Record:
    # Of one kind of proposal.
    double proposals, acceptance
    double effort  # the share that is attempted
    double evidence  # the proposals, with the hopeless ones counted many times


cdef class SkippingMove(Move):
    # A move that learns which kinds of its proposals are seldom accepted, and mostly skips them.
    # That is exact if a proposal and its reverse are of one kind, or if their efforts enter the Hastings ratio.
    cdef Record *records  # by kind
    cdef double enough  # the acceptance rate above which nothing is skipped
    cdef double plenty  # the share of all turns that may end in an acceptance

    cdef bint attempts(self, int kind) noexcept nogil
    cdef void learn(self, int kind, bint accepted) noexcept nogil


# Sorts a positive number into one of `count` kinds by factors of two, from 1 up.
cdef int octave(double value, int count) noexcept nogil
