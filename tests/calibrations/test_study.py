"""How often the conflict check is right, on data sets with five normal calibrations whose SD is 5% of the true age."""

import numpy as np
import pytest
from calibrations.simulated import NAMES, dated

from fbdmpi.calibrations.conflict import check_conflicts
from fbdmpi.store.reader import Store

DATA_SETS = 100


def checked(folder, number, shrink):
    """Every data set has its own ages, sequences and errors of the calibrations, and its own node to shrink."""
    rng = np.random.default_rng([number, 1])
    left, right = 100 * np.sort(rng.uniform(0.15, 0.9, (2, 2)))
    ages = dict(zip(NAMES, (*left, *right, 100), strict=True))
    chosen = NAMES[number % 5]
    centres = {name: age * rng.normal(shrink if name == chosen else 1, 0.05) for name, age in ages.items()}
    calibrations = {name: f"normal(mean={centres[name]:.6f}, sd={0.05 * age:.6f})" for name, age in ages.items()}
    found = check_conflicts(Store(dated(folder / str(number), calibrations, seed=number, ages=ages)))
    return chosen, [check for check in found.checks if check.is_alarm]


@pytest.mark.slow
def test_one_that_is_30_percent_too_young_is_named(tmp_path):
    results = [checked(tmp_path, number, 0.7) for number in range(DATA_SETS)]
    named = sum(bool(found) and (found[0].name, found[0].too_young) == (wrong, True) for wrong, found in results)
    print(f"named first in {named}; with another in {sum(len(found) > 1 for _, found in results)}")
    assert named >= 90


@pytest.mark.slow
def test_false_alarms_are_rare(tmp_path):
    alarms = sum(bool(checked(tmp_path, number, 1.0)[1]) for number in range(DATA_SETS))
    print(f"false alarms in {alarms}")
    assert alarms <= 12
