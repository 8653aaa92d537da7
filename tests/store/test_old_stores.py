"""Stores written by earlier versions. Never write one again to make a test pass: users have others like it."""

from pathlib import Path

from fbdmpi.store.reader import Store
from fbdmpi.summaries.export import export
from fbdmpi.summaries.summary import summarize

VERSION_1 = Path(__file__).with_name("version_1")


def test_version_1_opens_and_exports_as_it_did(tmp_path):
    store = Store(VERSION_1)
    assert [taxon.name for taxon in store.header.analysis.taxa] == list("ABCDF")
    assert store.header.analysis.partitions[0].cells[0, :4].tolist() == [1, 2, 4, 8]
    assert summarize(store).samples == 12
    export(store, tmp_path)
    for suffix in ("log", "trees"):
        assert (tmp_path / f"run2.{suffix}").read_text() == (VERSION_1 / f"expected.{suffix}").read_text()
