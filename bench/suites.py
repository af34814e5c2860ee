"""The suites of the quality benchmark, and their disk cache."""

import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import generators
import model_generators
import tables
from perturbations import encode_redundantly, remove_rows
from tables import Case

type SuiteLoader = Callable[[Path], Iterable[Case]]  # takes the data directory


def _load_real_tables(data_directory: Path, held_out: bool) -> list[Case]:
    cases = (
        tables.load_package_suite(True) if held_out else tables.load_shared_suite(data_directory)
    )
    return [case for case in cases if case.group != "shape"]


def _load_redundancy_suite(data_directory: Path, held_out: bool) -> Iterator[Case]:
    cases = list(model_generators.generate_encoding_baselines(held_out))
    cases += [case for case in _load_real_tables(data_directory, held_out) if case.group == "mixed"]
    if not held_out:
        cases.append(tables.load_job(data_directory, "mall"))
    return encode_redundantly(cases, held_out)


def _load_large_tables(data_directory: Path) -> Iterator[Case]:
    """Load the real tables that the other suites subsample, with all their rows."""
    for case in tables.load_shared_suite(data_directory, max_rows=None):
        if case.group != "shape" and len(case.frame) > tables.MAX_ROWS:
            yield case
    yield tables.load_job(data_directory, "flights")


def _load_single_suite(data_directory: Path) -> Iterator[Case]:
    yield from model_generators.generate_single_populations(held_out=False)
    yield tables.load_job(data_directory, "bfi")


def _load_missingness_suite(data_directory: Path) -> Iterator[Case]:
    yield from model_generators.generate_missing_blocks(held_out=False)
    case = tables.load_job(data_directory, "pbc")
    yield replace(case, is_incomplete=case.frame["trt"].isna().to_numpy())


_GENERATED_SUITES = generators.SUITES | model_generators.SUITES
_DATA_SUITES: dict[str, SuiteLoader] = {
    "shared": tables.load_shared_suite,
    "more": lambda _: tables.load_package_suite(held_out=False),
    "held-out": lambda _: tables.load_package_suite(held_out=True),
    "numeric": tables.load_numeric_suite,
    "simulated": tables.load_simulated_suite,
    "redundancy": lambda directory: _load_redundancy_suite(directory, held_out=False),
    "redundancy-held-out": lambda directory: _load_redundancy_suite(directory, held_out=True),
    "row-removal": lambda directory: remove_rows(_load_real_tables(directory, held_out=False)),
    "row-removal-large": lambda directory: remove_rows(_load_large_tables(directory)),
    "row-removal-held-out": lambda directory: remove_rows(_load_real_tables(directory, True)),
    "single": _load_single_suite,
    "missingness": _load_missingness_suite,
}
SUITES = tuple(_DATA_SUITES | _GENERATED_SUITES)


def is_generated(suite: str) -> bool:
    return suite in _GENERATED_SUITES


def load_suite(suite: str, data_directory: Path, cache_directory: Path) -> list[Case]:
    """Read `suite` from `cache_directory`, building it first if it is not there."""
    path = cache_directory / f"{suite}.pickle"
    if not path.exists():
        loader = _DATA_SUITES.get(suite)
        cases = list(loader(data_directory) if loader else _GENERATED_SUITES[suite]())
        temporary_path = path.with_suffix(".tmp")
        temporary_path.write_bytes(pickle.dumps(cases))
        temporary_path.replace(path)
    cached_cases: list[Case] = pickle.loads(path.read_bytes())
    return cached_cases
