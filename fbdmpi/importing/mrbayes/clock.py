"""The clock of a MrBayes session."""

from dataclasses import replace

from fbdmpi.importing.draft import Draft
from fbdmpi.importing.mrbayes.priors import parameter_prior
from fbdmpi.importing.mrbayes.settings import Settings, require_linked, shared

_MODELS = {"strict": "strict", "tk02": "autocorrelated", "igr": "white_noise", "wn": "white_noise", "iln": "lognormal"}
_SYNONYMS = {"bm": "tk02", "ibr": "igr"}


def put_clock(everyone: list[Settings], new_version: str, draft: Draft) -> None:
    option, rate = shared("clockvarpr", everyone), shared("clockratepr", everyone)
    word = option.word((*_MODELS, *_SYNONYMS, "cpp", "mixed"))
    name = _SYNONYMS.get(word, word)
    if name not in _MODELS:
        raise option.unsupported(f"the {name} clock", f"Use one of {', '.join(_MODELS)}.")
    is_gamma = word == "igr" and bool(new_version)
    draft.put(("clock", "model"), "gamma" if is_gamma else _MODELS[name], option.place, option.origin)
    draft.put(("clock", "rate"), parameter_prior(rate), rate.place, rate.origin)
    if rate.is_default:
        draft.notes.append(
            "The block has no clockratepr, so the clock rate is fixed at 1, as in MrBayes: "
            "the unit of time is one substitution a site."
        )
    if name == "strict":
        return
    require_linked(
        (f"{name}var", f"{name}branchrates"),
        everyone,
        "giving partitions their own relaxed clocks under one clock rate",
        "Remove this. A file from `fbdmpi init` can then name `clocks` that each have a rate of their own.",
    )
    variance = shared(f"{name}varpr", everyone)
    if is_gamma and variance.is_default:
        variance = replace(variance, value="exponential(1)")
    draft.put(("clock", "variance"), parameter_prior(variance), variance.place, variance.origin)
    if is_gamma:
        draft.notes.append(f"igr is taken as in MrBayes 3.2.8, the gamma clock, because of {new_version}.")
    elif word == "igr":
        draft.notes.append(
            "igr is taken as in MrBayes 3.2.7, the white_noise clock. For the gamma clock that igr names from 3.2.8 "
            "on, add the comment [MrBayes 3.2.8] to the block."
        )
    elif name == "tk02":
        draft.notes.append("tk02 is taken as corrected in MrBayes 3.2.8, so earlier versions give other dates.")
