"""Cholesky's factorisation of a matrix whose entries follow a tree, so that its shape changes with the topology."""

cimport cython
from libc.math cimport log, sqrt

import numpy as np

cdef enum:
    ROW, COLUMN, BEFORE, FIELDS


@cython.final
cdef class Pattern:
    def __init__(self, int most_rows):
        self.start, self.last, self.parent, self.seen, self.filled = np.zeros((5, most_rows + 1), np.intc)
        self.pairs, self.slot, self.row = np.zeros((1, FIELDS), np.intc), np.zeros(1, np.intc), np.zeros(1, np.intc)

    cdef void begin(self, int size) noexcept nogil:
        self.size, self.count = size, 0
        self.last[:size] = -1

    cdef void note(self, int first, int second) noexcept nogil:
        cdef int row = max(first, second)
        if self.count == self.slot.shape[0]:
            with gil:
                self.pairs, self.slot = np.tile(self.pairs, (2, 1)), np.tile(self.slot, 2)
        self.pairs[self.count, ROW], self.pairs[self.count, COLUMN] = row, min(first, second)
        self.pairs[self.count, BEFORE], self.last[row] = self.last[row], self.count
        self.count += 1

    cdef void finish(self) noexcept nogil:
        cdef int i
        self.filled[:self.size] = 0
        self.list_factor(True)
        for i in range(self.size):
            self.start[i + 1], self.filled[i] = self.start[i] + self.filled[i], self.start[i]
        if self.start[self.size] > self.row.shape[0]:
            with gil:
                self.row = np.zeros(2 * self.start[self.size], np.intc)
        self.list_factor(False)

    cdef void list_factor(self, bint is_counting) noexcept nogil:
        """A row of L has the columns on the way up the elimination tree from those that the matrix has (Liu 1990)."""
        cdef int row, pair, column
        for row in range(self.size):
            self.parent[row], self.seen[row], pair = -1, row, self.last[row]
            if not is_counting:
                self.row[self.filled[row]] = row
            self.filled[row] += 1
            while pair >= 0:
                column = self.pairs[pair, COLUMN]
                while self.seen[column] != row:
                    if not is_counting:
                        self.row[self.filled[column]] = row
                    self.filled[column] += 1
                    self.seen[column] = row
                    if self.parent[column] < 0:
                        self.parent[column] = row
                    column = self.parent[column]
                self.slot[pair], pair = self.filled[self.pairs[pair, COLUMN]] - 1, self.pairs[pair, BEFORE]

    cdef double factorise(self, double *values) noexcept nogil:
        cdef double log_determinant = 0, inverse, factor
        cdef int column, end, i, j, target
        cdef int *row = &self.row[0]
        for column in range(self.size):
            i, end = self.start[column], self.start[column + 1]
            values[i] = sqrt(values[i])
            log_determinant += log(values[i])
            inverse = 1 / values[i]
            for j in range(i + 1, end):
                values[j] *= inverse
            for i in range(self.start[column] + 1, end):
                target, factor = self.start[row[i]], values[i]
                for j in range(i, end):
                    while row[target] != row[j]:
                        target += 1
                    values[target] -= factor * values[j]
                    target += 1
        return log_determinant

    cdef void solve(self, const double *values, double *vector) noexcept nogil:
        cdef double own
        cdef int column, i
        for column in range(self.size):
            own = vector[column] = vector[column] / values[self.start[column]]
            for i in range(self.start[column] + 1, self.start[column + 1]):
                vector[self.row[i]] -= values[i] * own

    cdef void solve_transposed(self, const double *values, double *vector) noexcept nogil:
        cdef double rest
        cdef int column, i
        for column in range(self.size - 1, -1, -1):
            rest = vector[column]
            for i in range(self.start[column] + 1, self.start[column + 1]):
                rest -= values[i] * vector[self.row[i]]
            vector[column] = rest / values[self.start[column]]

    cdef void multiply_transposed(self, const double *values, double *vector) noexcept nogil:
        cdef double total
        cdef int column, i
        for column in range(self.size):
            total = 0
            for i in range(self.start[column], self.start[column + 1]):
                total += values[i] * vector[self.row[i]]
            vector[column] = total
