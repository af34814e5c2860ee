"""The compiled core and the NumPy reference have the same constants."""

import re
from pathlib import Path

from ampdc.reference.peaks import parameters
from ampdc_c._density_peaks import RULES

# An installed package has no .pxd files, so they are read from the checkout.
CORE_DIRECTORY = Path(__file__).parents[2] / "ampdc_c" / "core" / "density_peaks"
DEFINITION = re.compile(
    r'^    (?:const double |#define REDUNDANCY_)?([A-Z_]+) (?:= |")?(\d[\d.e-]*)', re.MULTILINE
)


def test_constants_agree_with_the_reference():
    paths = CORE_DIRECTORY.rglob("*parameters.pxd")
    text = "".join(path.read_text(encoding="utf-8") for path in paths)
    expected = {name: value for name, value in vars(parameters).items() if name.isupper()}
    expected |= {f"RULE_{rule.name}": rule.value for rule in parameters.Rule}
    assert {name: float(value) for name, value in DEFINITION.findall(text)} == expected


def test_binding_exposes_every_rule():
    assert sorted(RULES.values()) == sorted(parameters.Rule)
