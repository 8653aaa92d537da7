import math

import pytest

from fbdmpi.summaries.table import Table, number
from fbdmpi.summaries.verdict import Verdict


@pytest.mark.parametrize(
    ("value", "width", "text"),
    [
        (249.234, 49.3, "249.2"),
        (10638.4, 1096, "10638"),
        (0.9999812, 6e-5, "0.999981"),
        (1.0647e-5, 3e-6, "1.065e-05"),
        (4321.1234, 0.25, "4321.12"),
        (0.0, 1, "0"),
        (315.0, 0, "315"),
    ],
)
def test_a_number_shows_the_width_of_its_interval(value, width, text):
    assert number(value, width) == text


@pytest.mark.parametrize(
    ("row", "shown"),
    [
        ((199.96, 1.00996, 0.949), ["199", "1.009", "0.94"]),
        ((200.0, 1.01, 0.95), ["200", "1.010", "0.95"]),
        ((None, math.inf, 0.29), ["-", "inf", "0.29"]),
    ],
)
def test_no_figure_is_rounded_across_its_limit(row, shown):
    assert Table("", ("ess", "r_hat", "support"), (row,), Verdict(True, "")).shown()[2] == [shown]
