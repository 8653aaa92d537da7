"""The ages of the fossils of species without characters."""

cimport cython
from libc.math cimport INFINITY, ceil, exp, log

from fbdmpi.engine.containers cimport add, clear
from fbdmpi.engine.density cimport FLAT, Density
from fbdmpi.engine.moves.budding cimport Room
from fbdmpi.engine.priors.fossils cimport log_between
from fbdmpi.engine.priors.skyline cimport expected_fossils
from fbdmpi.engine.priors.treeless cimport TreelessFbd
from fbdmpi.engine.random cimport below, uniform

import numpy as np

cdef double NARROW = 10  # events a lineage. Within such bounds an age is proposed afresh; in wider ones, half the time.
cdef double EVENTS_A_TRY = 2, MOST_TRIES = 4
cdef double LEAST_SHIFT = 2  # events a lineage. Within less room, single dates move a species as fast as a shift.

DATE = np.dtype(
    [(name, float) for name in ("lower", "upper", "width", "rivals")]
    + [(name, np.intc) for name in ("interval", "is_flat", "spans_shift")],
    align=True,
)
CHANGE = np.dtype([("species", np.intc), ("first", float), ("last", float)], align=True)


cdef void count_rivals(Fossils fossils, dates) except *:
    own, counts = np.asarray(fossils.dates), np.diff(fossils.dates_from)
    species = np.repeat(np.arange(len(counts)), counts)
    for inner, outer in (dates["lower"][own], dates["upper"][own]), (-dates["upper"][own], -dates["lower"][own]):
        reached = np.full(len(counts), -INFINITY)
        np.maximum.at(reached, species, inner)
        competes = outer > reached[species]
        np.minimum.at(dates["rivals"], own[competes], np.bincount(species[competes])[species[competes]])


@cython.final
cdef class RecordAges:
    def __init__(self, TreelessFbd prior, Budding budding, middles, widths):
        """Of each date's prior."""
        cdef Density density
        self.budding, self.fossils, self.lifespans = budding, prior.fossils, budding.lifespans
        self.skyline, self.random = prior.skyline, budding.random
        dates = np.zeros(len(widths), DATE)
        self.dates = dates
        intervals = np.searchsorted(prior.starts, middles) - 1
        for i, density in enumerate(prior.fossils.priors.members):
            self.dates[i] = Date(
                density.lower, density.upper, widths[i], INFINITY, intervals[i],
                is_flat=density.shape == FLAT, spans_shift=prior.interval_of[i] < 0,
            )
        count_rivals(self.fossils, dates)
        self.changes, self.is_changed = np.zeros(budding.count, CHANGE), np.zeros(budding.count, np.uint8)
        self.shifted, self.old_ages = NodeSet(len(widths)), np.zeros(len(widths))

    cdef void sweep(self) noexcept nogil:
        cdef int date, species, first
        for date in range(self.dates.shape[0]):
            species = self.fossils.owners[self.fossils.owners_from[date]]
            if self.fossils.is_range[species] and self.budding.is_extinct[species]:
                first = self.fossils.dates[self.fossils.dates_from[species]]
                if date == first:
                    self.slide_range(species, first, self.fossils.dates[self.fossils.dates_from[species] + 1])
            elif self.dates[date].width:
                for _ in range(self.tries(date)):
                    self.slide_date(date)
        for species in range(self.budding.count):
            if self.fossils.dates_from[species + 1] - self.fossils.dates_from[species] > 1:
                self.shift_species(species)

    cdef int tries(self, int date) noexcept nogil:
        """An end of a range keeps close to the fossils inside it, so most of a wide prior is refused."""
        cdef double events = self.dates[date].width * self.skyline.intervals[self.dates[date].interval].speed
        return <int>max(min(ceil(events / (EVENTS_A_TRY * self.dates[date].rivals)), MOST_TRIES), 1)

    cdef double proposal(self, int date) noexcept nogil:
        """A symmetric one. A step is of any order of magnitude from the prior's width to the time of an event."""
        cdef Date *own = &self.dates[date]
        cdef double events = own.width * self.skyline.intervals[own.interval].speed
        cdef int owners = self.fossils.owners_from[date + 1] - self.fossils.owners_from[date]
        if own.is_flat and (events * owners < NARROW or below(self.random, 2)):
            return own.lower + uniform(self.random) * (own.upper - own.lower)
        cdef double step = own.width * exp(-uniform(self.random) * log(1 + events * owners))
        return self.fossils.age[date] + step * (2 * uniform(self.random) - 1)

    cdef double log_sampling(self, double age) noexcept nogil:
        return self.skyline.interval_at(age).log_sampling

    cdef void slide_date(self, int date) noexcept nogil:
        cdef double old = self.fossils.age[date], new = self.proposal(date)
        cdef int i
        if not self.dates[date].lower < new < self.dates[date].upper:
            return
        cdef double gain = self.date_gain(date, old, new)
        self.fossils.age[date] = new
        for i in range(self.fossils.owners_from[date], self.fossils.owners_from[date + 1]):
            self.note_change(self.fossils.owners[i], old, new, True)
        if (gain or self.change_count) and not self.decide(gain):
            self.fossils.age[date] = old

    cdef double date_gain(self, int date, double old, double new) noexcept nogil:
        """Of its prior, and of the fossil rate at its listed fossils."""
        cdef int fossils = self.fossils.owners_from[date + 1] - self.fossils.owners_from[date]
        cdef double gain = 0
        if not self.dates[date].is_flat:
            gain = (<Density>self.fossils.priors.items[date]).log_density(new)
            gain -= (<Density>self.fossils.priors.items[date]).log_density(old)
        if self.dates[date].spans_shift:
            gain += fossils * (self.log_sampling(new) - self.log_sampling(old))
        return gain

    cdef void note_change(self, int species, double old, double new, bint is_alone) noexcept nogil:
        """After one of its dates has moved. Unless that `is_alone`, all that move must have their new ages."""
        cdef double first = self.fossils.first[species], last = self.fossils.last[species]
        cdef Change change = Change(species, max(first, new), min(last, new))
        cdef int i
        if self.is_changed[species]:
            return
        if old == first or old == last or not (is_alone or last <= new <= first):
            change.first, change.last = new, new if last else 0
            for i in range(self.fossils.dates_from[species], self.fossils.dates_from[species + 1]):
                change.first = max(change.first, self.fossils.age[self.fossils.dates[i]])
                change.last = min(change.last, self.fossils.age[self.fossils.dates[i]])
        if change.first != first or change.last != last:
            self.changes[self.change_count], self.is_changed[species] = change, True
            self.change_count += 1

    cdef void shift_species(self, int species) noexcept nogil:
        """In a rich record a species' fossils keep far closer together than their bounds demand, so they move as one.

        A species that shares a locality with it may come along.
        """
        cdef int start = self.fossils.dates_from[species]
        cdef int date = self.fossils.dates[start + below(self.random, self.fossils.dates_from[species + 1] - start)]
        cdef int owners = self.fossils.owners_from[date + 1] - self.fossils.owners_from[date]
        self.gather(species)
        if owners > 1:
            self.gather(self.fossils.owners[self.fossils.owners_from[date] + below(self.random, owners)])
        cdef double step = self.common_step() if self.shifted.count > 1 else 0
        if step and self.fossils.is_range[species]:
            self.try_range(species, self.fossils.first[species] + step, self.fossils.last[species] + step, 0)
        elif step:
            self.shift_dates(step)
        clear(self.shifted)

    cdef void gather(self, int species) noexcept nogil:
        cdef int i
        for i in range(self.fossils.dates_from[species], self.fossils.dates_from[species + 1]):
            if self.dates[self.fossils.dates[i]].width:
                add(self.shifted, self.fossils.dates[i])

    cdef double common_step(self) noexcept nogil:
        """A symmetric one, or 0. The room that the bounds leave to all the dates together is the same after it."""
        cdef double low = -INFINITY, high = INFINITY, width = INFINITY
        cdef int i, date = 0
        for i in range(self.shifted.count):
            date = self.shifted.nodes[i]
            low = max(low, self.dates[date].lower - self.fossils.age[date])
            high = min(high, self.dates[date].upper - self.fossils.age[date])
            width = min(width, self.dates[date].width)
        width = min(width, high - low)
        cdef double events = width * self.skyline.intervals[self.dates[date].interval].speed
        if events < LEAST_SHIFT:
            return 0
        cdef double step = width * exp(-uniform(self.random) * log(events / LEAST_SHIFT))
        step *= 2 * uniform(self.random) - 1
        return step if low < step < high else 0

    cdef void shift_dates(self, double step) noexcept nogil:
        cdef double gain = 0
        cdef double *age = &self.fossils.age[0]
        cdef int i, j, date
        for i in range(self.shifted.count):
            date = self.shifted.nodes[i]
            self.old_ages[i], age[date] = age[date], age[date] + step
            gain += self.date_gain(date, self.old_ages[i], age[date])
            if not self.dates[date].lower < age[date] < self.dates[date].upper:  # by rounding
                gain = -INFINITY
        for i in range(self.shifted.count):
            date = self.shifted.nodes[i]
            for j in range(self.fossils.owners_from[date], self.fossils.owners_from[date + 1]):
                self.note_change(self.fossils.owners[j], self.old_ages[i], age[date], False)
        if not self.decide(gain):
            for i in range(self.shifted.count):
                age[self.shifted.nodes[i]] = self.old_ages[i]

    cdef void slide_range(self, int species, int first, int last) noexcept nogil:
        """Of an extinct species, by the dates of its ends."""
        cdef double *age = &self.fossils.age[0]
        cdef double new
        if age[first] == age[last]:
            if self.dates[first].width and self.dates[last].width:
                new = self.proposal(first)
                self.try_range(species, new, new, 0)
        else:
            if self.dates[first].width:
                new = self.proposal(first)
                if new > age[last]:
                    self.try_range(species, new, age[last], 0)
            if self.dates[last].width:
                new = self.proposal(last)
                if new < age[first]:
                    self.try_range(species, age[first], new, 0)
        if not self.fossils.specimens[species]:
            self.join_or_part(species, first, last, self.dates[first].upper)
            self.join_or_part(species, last, first, self.dates[last].lower)

    cdef void join_or_part(self, int species, int date, int other, double bound) noexcept nogil:
        """One fossil or two. The date moves between the other's age and a bound of its own."""
        cdef double kept = self.fossils.age[other], new
        if bound == kept or not self.dates[date].lower <= kept <= self.dates[date].upper:
            return
        if self.fossils.age[date] != kept:
            self.try_range(species, kept, kept, -log(abs(bound - kept)))
            return
        new = kept + uniform(self.random) * (bound - kept)
        self.try_range(species, max(new, kept), min(new, kept), log(abs(bound - kept)))

    cdef void try_range(self, int species, double first, double last, double log_hastings) noexcept nogil:
        cdef int *ends = &self.fossils.dates[self.fossils.dates_from[species]]
        cdef double old_first = self.fossils.first[species], old_last = self.fossils.last[species]
        if not (self.dates[ends[0]].lower <= first <= self.dates[ends[0]].upper):
            return
        if not (self.dates[ends[1]].lower <= last <= self.dates[ends[1]].upper and last > 0):
            return
        log_hastings += self.log_sampling(first) + (self.log_sampling(last) if last < first else 0)
        log_hastings -= self.log_sampling(old_first) + (self.log_sampling(old_last) if old_last < old_first else 0)
        self.changes[0], self.change_count = Change(species, first, last), 1
        if self.decide(log_hastings):
            self.fossils.age[ends[0]], self.fossils.age[ends[1]] = first, last

    cdef bint decide(self, double gain) noexcept nogil:
        """Ends the open proposal. If it is accepted, what was summed out is drawn."""
        cdef int i
        cdef Change change
        cdef bint first_moved, last_moved
        for i in range(self.change_count):
            gain += self.gain_of(self.changes[i])
        cdef bint accepted = gain >= 0 or -gain < self.random.exponential()
        if accepted:
            for i in range(self.change_count):
                change = self.changes[i]
                first_moved = change.first != self.fossils.first[change.species]
                last_moved = change.last != self.fossils.last[change.species]
                self.fossils.first[change.species], self.fossils.last[change.species] = change.first, change.last
                if first_moved and self.sums_bud(change.species):
                    self.budding.draw_bud(change.species, self.budding.room(change.species))
                if last_moved:
                    self.budding.draw_end(change.species, self.budding.room(change.species))
        for i in range(self.change_count):
            self.is_changed[self.changes[i].species] = False
        self.change_count = 0
        return accepted

    cdef double gain_of(self, Change change) noexcept nogil:
        cdef int species = change.species
        cdef double first = self.fossils.first[species], last = self.fossils.last[species], gain = 0
        cdef Room room = self.budding.room(species)
        if change.first != first:
            if change.first >= (room.ceiling if self.sums_bud(species) else self.budding.budded[species]):
                return -INFINITY
            gain += self.lifespans.unseen(first) - self.lifespans.unseen(change.first)
            if self.sums_bud(species) and max(first, change.first) > room.floor:
                gain += self.lifespans.log_bud(max(change.first, room.floor), room.ceiling)
                gain -= self.lifespans.log_bud(max(first, room.floor), room.ceiling)
        if change.last != last and min(last, change.last) < room.last_bud:
            gain += self.lifespans.log_end(min(change.last, room.last_bud))
            gain -= self.lifespans.log_end(min(last, room.last_bud))
        if self.fossils.is_range[species]:
            gain += self.log_inside(species, change.first, change.last) - self.log_inside(species, first, last)
        return gain

    cdef bint sums_bud(self, int species) noexcept nogil:
        """Not if its mother changes too, since the two sums would bound each other."""
        cdef int mother = self.budding.mother[species]
        return mother >= 0 and not self.is_changed[mother]

    cdef double log_inside(self, int species, double first, double last) noexcept nogil:
        cdef double expected = expected_fossils(self.skyline.interval_at(first), first)
        return log_between(self.fossils, species, expected - expected_fossils(self.skyline.interval_at(last), last))
