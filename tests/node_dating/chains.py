"""Small node-dating analyses, and the means of their chains."""

import numpy as np
from engine import traces
from engine.analyses import load, start_chain
from fbdmpi.engine.moves.schedule import EulerTour, Schedule

from fbdmpi.mcmc import schedule
from fbdmpi.mcmc.schedule.branches import at_each_node

LIMIT = 4.8  # standard errors from 100 batches: a false alarm in about one of 180,000 means
NINE = "((((a,b)ab,c)abc,(d,e)de)five,((f,g)fg,(h,i)hi)four);"
BIRTH_DEATH = {"prior": "birth_death", "diversification": 1, "turnover": 0.5, "extant_fraction": 0.1}


def analysis(tree, letters="", **sections):
    """Each letter is an extant taxon. A value of None removes a key of the tree."""
    tree = {key: value for key, value in tree.items() if value is not None}
    return load({"tree": tree, **({"taxa": dict.fromkeys(letters, 0)} if letters else {}), **sections})


def mostly(*names):
    """A `cycle` of the model's own moves of these names, with so little of the rest that it cannot mend them."""

    def cycle(analysis, model):
        state = model.state
        named = {move.name: EulerTour(state, state.tree, [(move, 1)]) for move, _ in at_each_node(model)}
        for move, _ in model.own_moves() + model.clock_moves():
            named |= {part.name: EulerTour(state, state.tree, [(part, 1)]) for part in move.parts()} or {
                move.name: move
            }
        return Schedule(state, [(named[name], 20 if name == names[0] else 1) for name in names])

    return cycle


def logged(analysis, count, cycle=schedule.cycle, **extra):
    """The columns of the log, and of each function of the chain in `extra`."""
    chain = start_chain(analysis, cycle=cycle)
    traces.warm_up(chain, 500)
    rows = []
    for _ in traces.advancing(chain, count):
        rows.append([*chain.sample().values, *(function(chain) for function in extra.values())])
    return dict(zip([*chain.columns, *extra], np.transpose(rows), strict=True))


def misfits(quantities, expected):
    """An expected value is exact, or a pair with its standard error."""
    pairs = {name: value if isinstance(value, tuple) else (value, 0.0) for name, value in expected.items()}
    return traces.misfits({name: np.asarray(values, float) for name, values in quantities.items()}, pairs, LIMIT)


def simulated(values, weights=None):
    weights = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    mean = weights @ values
    return mean, np.linalg.norm(weights * (values - mean))
