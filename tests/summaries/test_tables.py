import pytest

from fbdmpi.summaries.table import number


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
