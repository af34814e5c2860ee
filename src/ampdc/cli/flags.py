"""The command line's equivalents of the Python parameters."""

from collections.abc import Mapping
lazy import shlex

from ampdc.exceptions import Argument

METHODS = {
    "peaks": "DensityPeaks",
    "amdpc": "AMDPC",
    "kprototypes": "KPrototypes",
    "kmeans": "EncodedKMeans",
}
# The methods that have each method-specific parameter.
METHOD_PARAMETERS = {
    "informative_missing": ["peaks"],
    "n_neighbors": ["amdpc"],
    "density": ["amdpc"],
    "max_rows": ["amdpc"],
    "random_state": ["kprototypes", "kmeans"],
}
# Any other parameter's flag is its name with hyphens.
_FLAGS = {
    "n_clusters": "-k",
    "n_neighbors": "--neighbors",
    "n_jobs": "--jobs",
    "random_state": "--seed",
    "weights": "--weight",
    "outcomes": "--outcome",
    "mapping": "--name",
    "dayfirst": "--day-first or --month-first",
    "value_labels": "--no-value-labels",
}


def format_flag(argument: Argument) -> str:
    """Return the flag that has the effect of `argument`, quoted for a shell."""
    flag = _FLAGS.get(argument.name, f"--{argument.name.replace('_', '-')}")
    value = argument.value
    if argument.name == "dayfirst" and isinstance(value, bool):
        return "--day-first" if value else "--month-first"
    if value is ... or value is True:
        return flag
    if value is False:
        return f"--no-{argument.name.replace('_', '-')}"
    if isinstance(value, Mapping):
        texts = [f"{key}={item}" for key, items in value.items() for item in _list_values(items)]
    else:
        texts = _list_values(value)
    # argparse would take a separate value that starts with a hyphen for a flag.
    return " ".join(f"{flag}{'=' if t.startswith('-') else ' '}{shlex.quote(t)}" for t in texts)


def _list_values(value: object) -> list[str]:
    items = value if isinstance(value, list | tuple) else [value]
    return ["none" if item is None or item == "" else str(item) for item in items]
