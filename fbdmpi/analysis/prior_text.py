"""Priors as users write them, such as `gamma(shape=2, rate=10)`. Faults are ValueErrors, without a place."""

import math
import re

from fbdmpi.analysis.plain import Family, Prior, SimplexPrior
from fbdmpi.files.text import NOT_SUPPORTED, suggestion

# The ways to name the arguments of each prior.
_FORMS: dict[str, tuple[tuple[str, ...], ...]] = {
    "fixed": (("value",),),
    "uniform": (("min", "max"),),
    "beta": (("a", "b"),),
    "beta_prime": (("a", "b"),),
    "exponential": (("rate",), ("mean",)),
    "offset_exponential": (("min", "mean"),),
    "gamma": (("shape", "rate"),),
    "lognormal": (("mu", "sigma"),),
    "normal": (("mean", "sd"),),
    "soft_uniform": (("min", "max"),),
    "soft_minimum": (("min",),),
    "soft_maximum": (("max",),),
}
_FAMILIES: dict[str, Family] = {family: family for family in Family.__args__}  # type: ignore[attr-defined]
_UNNAMED = ("fixed", "uniform", "beta", "beta_prime")
_MOVABLE = ("exponential", "gamma", "lognormal", "normal")
_MODIFIERS = ("offset", "lower", "upper")
_LATER = ("hierarchical", "cladeage")
_LARGEST = 1e100  # so that squares and ratios of arguments stay finite
_CALL = re.compile(r"(\w+)\s*\((.*)\)", re.DOTALL)
_NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?")


def parse_number(text: object) -> float:
    digits = str(text).strip().replace("\u2212", "-")
    if not _NUMBER.fullmatch(digits) or not math.isfinite(float(digits)):
        raise ValueError(f"{text!r} is not a number. Write one such as 12.5 or 1e-3.")
    return float(digits)


def parse_prior(text: object) -> Prior:
    if not isinstance(text, str):
        raise ValueError("give one number, or one prior such as uniform(10, 20).")
    call = _CALL.fullmatch(text.strip())
    if call is None:
        try:
            return Prior("fixed", (parse_number(text),))
        except ValueError:
            raise ValueError(f"{text!r} is neither a number nor a prior such as uniform(10, 20).") from None
    name = call[1].lower()
    if name in _LATER:
        raise ValueError(f"the prior {name} is {NOT_SUPPORTED}.")
    if name not in _FORMS:
        raise ValueError(f"there is no prior {name}.{suggestion(name, _FORMS)} The priors are {', '.join(_FORMS)}.")
    values = _arguments(name, call[2])
    modifiers = {key: values.pop(key) for key in _MODIFIERS if key in values and name in _MOVABLE}
    if not any(set(values) == set(form) for form in _FORMS[name]):
        raise ValueError(_usage(name))
    _check_values(name, values)
    return _prior(name, values, modifiers)


def _usage(name: str) -> str:
    mark = "" if name in _UNNAMED else "=..."
    forms = " or ".join(f"{name}({', '.join(key + mark for key in form)})" for form in _FORMS[name])
    return f"write this prior as {forms}" + (", with offset=, lower= or upper= if wanted." if name in _MOVABLE else ".")


def _arguments(name: str, text: str) -> dict[str, float]:
    values: dict[str, float] = {}
    for position, argument in enumerate(text.split(",")):
        key, is_named, number = argument.rpartition("=")
        if not is_named and name in _UNNAMED and position < len(_FORMS[name][0]):
            key = _FORMS[name][0][position]
        key = key.strip().lower()
        if not key or key in values or not number.strip():
            raise ValueError(_usage(name))
        values[key] = parse_number(number)
    return values


def _check_values(name: str, values: dict[str, float]) -> None:
    signed = {"value", "mu"} | (
        {"min", "max", "mean"} if name in ("uniform", "normal", "offset_exponential") else set()
    )
    for key, value in values.items():
        if value and not 1 / _LARGEST <= abs(value) <= _LARGEST:
            raise ValueError(f"the size of {key} in {name}() must be {1 / _LARGEST:g} to {_LARGEST:g}, not {value:g}.")
        if value <= 0 and key not in signed:
            raise ValueError(f"{key} must be above 0 in {name}(), not {value:g}.")
    low, high = values.get("min", -math.inf), values.get("max", math.inf)
    if low > high or (low == high and name != "uniform"):
        raise ValueError(f"the minimum {low:g} must be below the maximum {high:g}. Give the smaller number first.")
    if name == "offset_exponential" and values["mean"] <= low:
        raise ValueError("the mean of offset_exponential() includes the minimum, so it must be larger than min.")


def _prior(name: str, values: dict[str, float], modifiers: dict[str, float]) -> Prior:
    if name == "offset_exponential":
        return Prior("gamma", (1.0, 1 / (values["mean"] - values["min"])), offset=values["min"])
    if name == "exponential":
        return Prior("gamma", (1.0, values["rate"] if "rate" in values else 1 / values["mean"]), **modifiers)
    if name == "uniform" and values["min"] == values["max"]:
        return Prior("fixed", (values["min"],))
    return Prior(_FAMILIES[name], tuple(values[key] for key in _FORMS[name][0]), **modifiers)


def parse_simplex(given: object, size: int) -> SimplexPrior:
    """`dirichlet(...)` with one concentration or one for each proportion; `equal`; or a list, scaled to sum to 1."""
    call = _CALL.fullmatch(given) if isinstance(given, str) else None
    is_dirichlet = call is not None and call[1].lower() == "dirichlet"
    if isinstance(given, str) and given.lower() == "equal":
        given = [1] * size
    elif call and is_dirichlet:
        given = call[2].split(",") if "," in call[2] else [call[2]] * size
    if not isinstance(given, list) or len(given) != size:
        raise ValueError(f"give dirichlet(...) with 1 or {size} concentrations, a list of {size} values, or equal.")
    values = [parse_number(value) for value in given]
    if min(values) <= 0:
        raise ValueError("every value must be above 0.")
    total = 1.0 if is_dirichlet else sum(values)
    return SimplexPrior(tuple(value / total for value in values), is_fixed=not is_dirichlet)


def format_number(value: float) -> str:
    return f"{value:.10g}"


def format_prior(prior: Prior, ceiling: float = math.inf) -> str:
    """The inverse of `parse_prior`. A cut at 0, or at the quantity's `ceiling`, goes without saying."""
    if prior.is_fixed:
        return format_number(prior.arguments[0])
    name: str = prior.family
    values = dict(zip(_FORMS[name][0], prior.arguments, strict=True))
    if name == "gamma" and values["shape"] == 1:
        name, values = "exponential", {"rate": values["rate"]}
    shown = (prior.offset != 0, prior.lower > 0, prior.upper < ceiling)
    values |= {key: getattr(prior, key) for key, is_shown in zip(_MODIFIERS, shown, strict=True) if is_shown}
    arguments = (("" if name in _UNNAMED else f"{key}=") + format_number(value) for key, value in values.items())
    return f"{name}({', '.join(arguments)})"


def format_simplex(prior: SimplexPrior) -> str:
    values = ", ".join(f"{value:.6g}" for value in prior.values)
    return f"[{values}]" if prior.is_fixed else f"dirichlet({values})"
