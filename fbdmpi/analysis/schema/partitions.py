"""The `partitions` section."""

from typing import Annotated, Literal

from pydantic import Discriminator, Tag

from fbdmpi.analysis import fields, site_models
from fbdmpi.analysis.fields import Section, choice, option
from fbdmpi.analysis.plain import Coding


class PartitionSection(Section):
    file: str | None = option("One of the data files. Needed if there are several.")
    sites: fields.Sites = option("Its sites, in NEXUS notation or as CHARSET names.", "all")
    exclude_sites: fields.Sites | None = option("Sites to leave out.")
    model: site_models.Model | None = option(
        "JC, K80, F81, HKY, SYM, GTR or Mk, with +G and +I. GTR+G or Mk+G by default."
    )
    clock: str = option("A name under `clocks`. By default the `clock` section.", "")
    shape: fields.Positive | None = option("The gamma shape of +G. exponential(rate=1) by default.")
    invariant: fields.Proportion | None = option("The share of invariant sites of +I. uniform(0, 1) by default.")
    kappa: fields.Positive | None = option("K80 and HKY: the ratio of rates. beta_prime(1, 1) by default.")
    exchangeabilities: site_models.Exchangeabilities | None = option(
        "SYM and GTR: dirichlet(...), equal, or values for AC, AG, AT, CG, CT and GT. Flat by default."
    )
    frequencies: site_models.Frequencies | None = option(
        "F81, HKY and GTR: dirichlet(...), equal, empirical, or values for A, C, G and T. Flat by default."
    )
    coding: Annotated[Coding, choice()] = option("Mk: which characters could have been collected.", "variable")
    ordered: fields.Sites | None = option("Mk: the ordered sites, or all or none. By default the file's TYPESET.")
    states: site_models.States | None = option("Mk: observed, or a number. By default the highest state code plus one.")


class EachCharset(PartitionSection):
    each: Annotated[Literal["charset"], choice()] = option("Makes a partition of each CHARSET.", ...)


Partitions = Annotated[
    Annotated[EachCharset, Tag("<each>")] | Annotated[dict[str, PartitionSection], Tag("<named>")],
    Discriminator(lambda given: "<each>" if isinstance(given, dict) and "each" in given else "<named>"),
]
