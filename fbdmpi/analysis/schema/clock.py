"""The `clock` section, and an entry of `clocks`."""

from typing import Annotated

from fbdmpi.analysis import fields
from fbdmpi.analysis.fields import Section, choice, option
from fbdmpi.analysis.plain import ClockModel


class ClockSection(Section):
    model: Annotated[ClockModel, choice("dirichlet_process")] = option(
        "strict, white_noise, lognormal, gamma or autocorrelated.", ...
    )
    rate: fields.Positive = option("Substitutions a site a unit of time, such as lognormal(mu=-7, sigma=1).", ...)
    variance: fields.Positive | None = option("The variance of a relaxed clock, such as exponential(mean=0.5).")
    log_variance: fields.Positive | None = option("lognormal: the variance of the log rate, in place of variance.")
    log_sd: fields.Positive | None = option("lognormal: the standard deviation of the log rate, in place of variance.")
