"""A run's results: the object behind `fbdmpi summarize`, `fbdmpi report` and a notebook."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fbdmpi.errors import InputError
from fbdmpi.store.reader import Store
from fbdmpi.summaries import result_tables
from fbdmpi.summaries.choices import Taxa, burn_in_samples, extant_taxa, find_taxa
from fbdmpi.summaries.clade_counts import CladeCounts
from fbdmpi.summaries.export import export
from fbdmpi.summaries.output import Leftovers, write_files
from fbdmpi.summaries.posterior import Posterior, read_posterior
from fbdmpi.summaries.summary import Summary, summarize
from fbdmpi.summaries.summary_tree import METHODS, Method, SummaryTree, summary_tree
from fbdmpi.summaries.table import Cell, Table
from fbdmpi.summaries.traces import BURN_IN_PARTS, Traces
from fbdmpi.summaries.trees import Trees
from fbdmpi.summaries.verdict import Verdict, judge

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Result:
    """A run as of its latest checkpoint. Everything is worked out when it is first asked for, and then kept.

    `burn_in` is a share of each run (0.1 or "10%") or a number of samples; by default the first quarter.
    """

    def __init__(self, folder: Path | str, burn_in: float | str | None = None) -> None:
        self.store = Store(Path(folder))
        self.analysis, total = self.store.analysis, self.store.checkpoint.samples
        if not total:
            raise InputError(f"{folder} has no samples yet. Let `fbdmpi run` reach its first checkpoint.")
        self._chosen_burn_in = None if burn_in is None else burn_in_samples(burn_in, total)
        self.burn_in = total // BURN_IN_PARTS if self._chosen_burn_in is None else self._chosen_burn_in
        self.name = self.store.folder.resolve().name.removesuffix(".run")
        self._everyone, self.extant = tuple(range(len(self.analysis.taxa))), extant_taxa(self.analysis)
        self._counts: dict[tuple[int, ...], CladeCounts] = {}
        self._summary_trees: dict[tuple[Method, tuple[int, ...]], SummaryTree] = {}

    def __repr__(self) -> str:
        return f"<Result {self.store.folder}: {self.store.checkpoint.samples:,} samples a run. {self.verdict.text}>"

    @property
    def unit(self) -> str:
        """For the end of a heading, such as " (Ma)"."""
        return self.analysis.time_label

    @property
    def basis(self) -> str:
        """The samples that the results rest on, in words."""
        total, stride = self.store.checkpoint.samples, self.posterior.stride
        return (
            f"Runs: {self.analysis.settings.runs}. Samples a run: {total:,}, the first {self.burn_in:,} dropped as "
            f"burn-in. Trees used: {len(self.posterior.trees):,}{f', one in {stride:,}' * (stride > 1)}."
        )

    @cached_property
    def traces(self) -> Traces:
        """The samples that the verdict and the estimates rest on."""
        return Traces(self.store, self.store.checkpoint.state.settings, self._chosen_burn_in)

    @cached_property
    def summary(self) -> Summary:
        return summarize(self.store, self.traces)

    @cached_property
    def verdict(self) -> Verdict:
        return judge(self.summary)

    @cached_property
    def samples(self) -> dict[str, NDArray[np.float64]]:
        """By column of the log, [run, sample]: every sample after the burn-in."""
        return dict(zip(self.store.header.columns, self.store.values(self.burn_in).transpose(2, 0, 1), strict=True))

    @cached_property
    def posterior(self) -> Posterior:
        return read_posterior(self.store, self.burn_in)

    def trees(self, taxa: Taxa | None = None) -> Trees:
        """The sampled trees after the burn-in, run after run, reduced to these taxa."""
        return self.posterior.trees.reduced(self._for_a_tree(taxa))

    def tree(self, method: Method = "consensus", taxa: Taxa | None = None) -> SummaryTree:
        """The majority-rule "consensus" or the "mcc" tree of all taxa, the "extant" ones, or those named."""
        if method not in METHODS:
            raise InputError(f"There is no summary tree called {method}. Choose {' or '.join(METHODS)}.")
        return self._tree(method, self._for_a_tree(taxa))

    def common_ancestor_age(self, taxa: Taxa) -> NDArray[np.float64]:
        """[run, sample]. Of one taxon, its own age."""
        return self._ages(find_taxa(self.analysis, taxa))

    def parameters(self) -> Table:
        return result_tables.parameter_table(self.summary, self.verdict)

    def clades(self, ancestors: Iterable[Sequence[str]] = ()) -> Table:
        """The ages of the root, of the named clades, and of the common ancestor of each list of names."""
        asked = [(" + ".join(names), "", find_taxa(self.analysis, names)) for names in map(_listed, ancestors)]
        named = [("origin", "origin_age", self._everyone)] * ("origin_age" in self.store.header.columns)
        named += [("root", "root_age", self._everyone)]
        named += [("extant root", "extant_root_age", self.extant)] * (1 < len(self.extant) < len(self._everyone))
        for clade in self.analysis.clades:
            named += [(clade.name, f"age({clade.name})", clade.taxa)] * (len(clade.taxa) > 1)
            stem = f"stem_age({clade.name})"
            named += [(f"stem of {clade.name}", stem, clade.taxa)] * (stem in self.store.header.columns)
        rows = [self._clade_row(*row) for row in [*asked, *named]]
        crowns = ((name, taxa) for name, column, taxa in [*asked, *named] if not column.startswith("stem_age("))
        spans = [f"{name} ({self._spanned(taxa)})" for name, taxa in crowns if self._support(taxa) <= 0.5]
        return result_tables.clade_table(rows, spans, self.unit, self.verdict)

    def nodes(self, method: Method = "consensus", taxa: Taxa | None = None) -> Table:
        """The support and age of every node of a summary tree."""
        tree = self.tree(method, taxa)
        return result_tables.node_table(tree, self.clade_names(tree), self.unit, self.verdict)

    def fossils(self) -> Table:
        """Each fossil's age, probability of being a sampled ancestor, and likeliest placement."""
        return self._fossils

    def clade_names(self, tree: SummaryTree) -> dict[int, str]:
        """By node of a summary tree, the named clades. A tree that lacks their fossils has only their crowns."""
        number, names = {name: node for node, name in enumerate(tree.names)}, dict[int, str]()
        for clade in self.analysis.clades:
            taxa = [self.analysis.taxa[taxon] for taxon in clade.taxa]
            is_whole = all(taxon.name in number for taxon in taxa)
            tips = [number.get(taxon.name, -1) for taxon in taxa if is_whole or taxon.is_extant]
            if len(tips) > 1 and min(tips) >= 0:
                node, name = tree.common_ancestor(tips), clade.name if is_whole else f"crown {clade.name}"
                names[node] = f"{names[node]} / {name}" if node in names else name
        return names

    def summarize(
        self, out: Path | str, taxa: Taxa | None = None, ancestors: Iterable[Sequence[str]] = ()
    ) -> list[Path]:
        """Writes the tables as TSV and the summary trees as NEXUS, also of `taxa` if given, and returns the paths."""
        groups = {"": self._everyone} | ({"_extant": self.extant} if 1 < len(self.extant) < len(self._everyone) else {})
        groups |= {} if taxa is None else {"_subset": self._for_a_tree(taxa)}
        tables = {"clades": self.clades(ancestors), "parameters": self.parameters(), "fossils": self.fossils()}
        files = {}
        for suffix, group in groups.items():
            for method in METHODS:
                tree = self._tree(method, group)
                files[f"{method}{suffix}.tre"] = tree.nexus()
                nodes = result_tables.node_table(tree, self.clade_names(tree), self.unit, self.verdict)
                tables[f"{method}{suffix}_nodes"] = nodes
        files |= {f"{name}.tsv": table.tsv() for name, table in tables.items() if len(table)}
        return write_files(Path(out), files, self.store.identity, Leftovers("parameters.tsv", ("*_subset*",)))

    def figure(self, name: str, method: Method = "consensus") -> Figure:
        """A figure of the report, by the stem of its file: "tree", "extant_tree", "rates", "lineages", ..."""
        from fbdmpi.report.contents import figure

        return figure(self, name, method)

    def export(self, out: Path | str, trees: bool = True, every: int = 1) -> list[Path]:
        """Writes every sample as Tracer logs and NEXUS trees."""
        return export(self.store, Path(out), trees, every)

    def to_arviz(self) -> Any:
        """The samples after the burn-in as ArviZ's `xarray.DataTree`, with a chain for each run."""
        try:
            from arviz_base import from_dict  # type: ignore[import-not-found, import-untyped, unused-ignore]
        except ImportError:
            raise InputError("Handing samples to ArviZ needs its package: `pip install arviz-base`.") from None
        data = from_dict({"posterior": self.samples, "sample_stats": {"lp": self.samples["log_posterior"]}})
        data.attrs["verdict"] = self.verdict.text
        return data

    def release(self) -> None:
        """Frees the memory of the samples. They are read again if they are needed."""
        self._counts = {}
        for name in ("posterior", "samples", "traces"):
            vars(self).pop(name, None)

    @cached_property
    def _ancestor_probability(self) -> NDArray[np.float64]:
        shares: NDArray[np.float64] = self.posterior.trees.is_ancestor().mean(axis=0)
        shares[list(self.extant)] = np.nan
        return shares

    @cached_property
    def _fossils(self) -> Table:
        trees = self.posterior.trees
        return result_tables.fossil_table(self.analysis, trees, self._ancestor_probability, self.unit, self.verdict)

    def _for_a_tree(self, taxa: Taxa | None) -> tuple[int, ...]:
        found = self._everyone if taxa is None else find_taxa(self.analysis, taxa)
        if len(found) < 2:
            raise InputError(
                f"A tree needs two taxa, and only {self.analysis.taxa[found[0]].name} was chosen. Name more."
            )
        return found

    def _clade_counts(self, taxa: tuple[int, ...]) -> CladeCounts:
        if taxa not in self._counts:
            if taxa != self._everyone:  # each is large, so only the latest subset is kept
                self._counts = {key: each for key, each in self._counts.items() if key == self._everyone}
            self._counts[taxa] = CladeCounts(self.posterior.trees, taxa)
        return self._counts[taxa]

    def _tree(self, method: Method, taxa: tuple[int, ...]) -> SummaryTree:
        if (method, taxa) not in self._summary_trees:
            ancestor = self._ancestor_probability[list(taxa)]
            self._summary_trees[method, taxa] = summary_tree(
                self._clade_counts(taxa), method, ancestor, self.verdict.text
            )
        return self._summary_trees[method, taxa]

    def _ages(self, taxa: Sequence[int]) -> NDArray[np.float64]:
        return self.posterior.trees.common_ancestor_ages(taxa).reshape(self.analysis.settings.runs, -1)

    def _among(self, taxa: tuple[int, ...]) -> tuple[tuple[int, ...], list[int]]:
        """The taxa that may break a clade, and its places among them. Fossils may lie within one of extant taxa."""
        among = self.extant if all(self.analysis.taxa[taxon].is_extant for taxon in taxa) else self._everyone
        return among, np.searchsorted(among, taxa).tolist()

    def _support(self, taxa: tuple[int, ...]) -> float:
        among, places = self._among(taxa)
        return 1.0 if len(taxa) in (1, len(among)) else self._clade_counts(among).support(places)

    def _spanned(self, taxa: tuple[int, ...]) -> str:
        among, places = self._among(taxa)
        tree = self._tree("consensus", among)
        node = tree.common_ancestor(places)
        return f"{tree.size[node]:,} {'extant ' * (among != self._everyone)}taxa, support {tree.support[node]:.2f}"

    def _clade_row(self, name: str, column: str, taxa: tuple[int, ...]) -> tuple[Cell, ...]:
        support = self._support(taxa)
        if column in self.summary.estimates:
            return name, len(taxa), support, *result_tables.logged(self.summary, column)
        return name, len(taxa), support, *result_tables.measured(self._ages(taxa))


def _listed(names: Taxa) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
