"""Run the examples in the docstrings of the installed packages."""

import doctest
import pkgutil
from importlib import import_module

import pytest

import ampdc
import ampdc_c

# These execute a command, or are a C library and its sources.
NON_IMPORTABLE_PREFIXES = ("ampdc.__main__", "ampdc_c.core", "ampdc_c.library")


def find_doctests():
    for package in (ampdc, ampdc_c):
        modules = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
        for name in [package.__name__, *(module.name for module in modules)]:
            if not name.startswith(NON_IMPORTABLE_PREFIXES):
                tests = doctest.DocTestFinder().find(import_module(name))
                yield from (test for test in tests if test.examples)


@pytest.mark.parametrize("test", list(find_doctests()), ids=lambda test: test.name)
def test_docstring_example(test, pytestconfig):
    flag_names = pytestconfig.getini("doctest_optionflags")
    flags = sum(doctest.OPTIONFLAGS_BY_NAME[name] for name in flag_names)
    report = []
    result = doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=report.append)
    assert not result.failed, "".join(report)
