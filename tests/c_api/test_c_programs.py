"""Programs built against libampdc with the flags that the package reports."""

import os
import re
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from support.exports import METHODS, fit_export_model, make_export_table

import ampdc
from ampdc.persistence.binary import export_binary
from ampdc_c import config, has_openmp, vector_paths

pytestmark = pytest.mark.skipif(os.name == "nt", reason="drives a Unix compiler")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="relies on ELF linking")

TESTS = Path(__file__).parent
EXAMPLES = TESTS.parents[1] / "docs" / "examples"
INCLUDE = Path(shlex.split(config.cflags())[0].removeprefix("-I"))
STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror", "-pthread"]
COMPILERS = {
    ".c": [*shlex.split(os.environ.get("CC", "cc")), "-std=c99"],
    ".cpp": [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++17"],
}


def run_command(*command, stdin=None, **environment):
    result = subprocess.run(
        command,
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
        env=os.environ | environment,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build_program(source, target, *flags):
    package_flags = shlex.split(f"{config.cflags()} {config.libs()} {os.environ.get('CFLAGS', '')}")
    # A preloaded sanitizer would only slow the compiler.
    run_command(
        *COMPILERS[source.suffix],
        source,
        "-o",
        target,
        *flags,
        *package_flags,
        "-O0",
        LD_PRELOAD="",
    )
    return target


def run_program(*command, **environment):
    # Python is not checked for leaks under the sanitizers, but a C program is.
    return run_command(*command, ASAN_OPTIONS="detect_leaks=1", **environment)


def get_header_names():
    return set(re.findall(r"\b(?:ampdc|AMPDC)_\w+", (INCLUDE / "ampdc.h").read_text()))


@pytest.fixture(scope="module")
def quota_program(tmp_path_factory):
    return build_program(
        TESTS / "programs" / "quota.c", tmp_path_factory.mktemp("c") / "quota", *STRICT
    )


@pytest.mark.parametrize(
    ("name", "model"), [("cluster.c", ampdc.AMDPC(2)), ("cluster.cpp", ampdc.DensityPeaks())]
)
def test_example_matches_python_without_linking_it(name, model, tmp_path):
    program = build_program(EXAMPLES / name, tmp_path / "example", *STRICT)
    rows = pd.DataFrame(np.genfromtxt(run_program(program).splitlines(), delimiter=",", names=True))
    table = rows[["age", "spend"]].assign(plan=rows["plan"].where(rows["plan"] >= 0))
    model.set_params(numeric=["age", "spend"], categorical=["plan"]).fit(table)
    assert_array_equal(rows["cluster"], model.labels_)
    assert_array_equal(rows["center"], model.center_indices_[model.labels_])
    assert_array_equal(rows["outlier"], model.outliers_)
    assert_array_equal(rows["rho"], model.rho_)
    assert_array_equal(rows["delta"], model.delta_)
    assert_array_equal(rows["parent"], model.parent_)

    linked = (
        run_command("otool", "-L", program)
        if sys.platform == "darwin"
        else run_command("ldd", program)
    )
    libraries = " ".join(Path(line.split()[0]).name for line in linked.splitlines())
    assert "libampdc" in libraries
    assert "python" not in libraries.lower()


def test_predict_example_labels_rows_as_python_does(tmp_path):
    program = build_program(EXAMPLES / "predict.c", tmp_path / "predict", *STRICT)
    table, cells = make_export_table(seed=1)
    rows = pd.DataFrame(cells).iloc[:, ::-1].assign(unused=0).to_csv(sep="\t", index=False)
    for method in METHODS:
        model = fit_export_model(method)
        (tmp_path / "model.bin").write_bytes(export_binary(model))
        expected = [f"{label}\t{model.cluster_names[label]}" for label in model.predict(table)]
        assert run_program(program, tmp_path / "model.bin", stdin=rows).splitlines() == expected


def test_invalid_arguments_and_cancellation(tmp_path):
    assert (
        run_program(build_program(TESTS / "programs" / "errors.c", tmp_path / "errors", *STRICT))
        == ""
    )


@linux_only
def test_every_allocation_may_fail(tmp_path):
    source = TESTS / "programs" / "allocation.c"
    program = build_program(source, tmp_path / "allocation", *STRICT, "-ldl")
    for method in METHODS:
        (tmp_path / method).write_bytes(export_binary(fit_export_model(method)))
    assert run_program(program, *(tmp_path / method for method in METHODS)) == ""


@linux_only
@pytest.mark.parametrize(
    ("cgroups", "files", "n_threads"),
    [
        ("0::/", {}, 6),
        ("0::/", {"cpu.max": "max 100000"}, 6),
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/path/on/host", {"cpu.max": "10000 100000"}, 1),
        ("0::/a/b", {"a/b/cpu.max": "200000 100000", "a/cpu.max": "400000 100000"}, 2),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "400000 100000"}, 4),
        ("0::/a/b", {"other/cpu.max": "100000 100000"}, 6),
        ("1:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 6),
        (
            "3:cpuset:/\n2:cpu,cpuacct:/a/b\n0::/",
            {"cpu/a/cpu.cfs_quota_us": "100000", "cpu/a/cpu.cfs_period_us": "50000"},
            2,
        ),
    ],
)
def test_thread_count_respects_cpu_quota(quota_program, cgroups, files, n_threads):
    arguments = ["/proc/self/cgroup", f"{cgroups}\n"]
    for path, content in files.items():
        arguments += [f"/sys/fs/cgroup/{path}", content]
    used = run_command(quota_program, *arguments, OMP_NUM_THREADS="6")
    assert int(used) == (n_threads if has_openmp() else 1)


def test_concurrent_callers_on_each_vector_path(tmp_path):
    program = build_program(TESTS / "programs" / "threads.c", tmp_path / "threads", *STRICT)
    for path in vector_paths():
        assert run_program(program, AMPDC_SIMD=path) == ""


@linux_only
def test_library_exports_its_header_and_imports_no_python_exit_or_printing():
    library = INCLUDE.parent / "library" / "libampdc.so"
    exported = run_command("nm", "-D", "--defined-only", library).split()[2::3]
    declared = re.findall(r"(ampdc_\w+)\(", (INCLUDE / "ampdc.h").read_text())
    assert sorted(exported) == sorted(declared)
    imported = run_command("nm", "-D", "--undefined-only", library)
    assert "calloc" in imported
    assert not re.findall(r" _*(?:Py\w*|exit|abort|f?printf\w*|f?puts|fwrite|write)\b", imported)


def test_pxd_declares_the_whole_header():
    declared = set(re.findall(r"\w+", (INCLUDE.parent / "libampdc.pxd").read_text()))
    assert get_header_names() - declared == {"AMPDC_H"}


def test_another_extension_can_cimport(tmp_path):
    source = tmp_path / "client.c"
    client = TESTS / "programs" / "client.pyx"
    cython = (sys.executable, "-m", "cython", "-I", INCLUDE.parents[1])
    run_command(*cython, client, "-o", source, LD_PRELOAD="")
    plugin = ["-undefined", "dynamic_lookup"] if sys.platform == "darwin" else []
    python = f"-I{sysconfig.get_path('include')}"
    build_program(source, tmp_path / "client.so", "-std=gnu11", "-shared", "-fPIC", python, *plugin)
    script = "import client; print(*client.two_clusters([1, 2, 4, 90, 91, 95]), sep='')"
    labels = run_command(sys.executable, "-c", script, PYTHONPATH=str(tmp_path))
    assert labels.strip() in ("000111", "111000")
