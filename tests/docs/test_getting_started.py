from pathlib import Path

from support.markdown import run_python_blocks


def test_tutorial_gives_the_stated_results():
    namespace = run_python_blocks("getting-started.md")
    assert namespace["species_ari"] > 0.8
    assert list(namespace["new_labels"]) == [namespace["counts"].loc["Gentoo"].idxmax()]
    assert Path("penguins.png").read_bytes().startswith(b"\x89PNG")
    assert "flipper_length_mm" in Path("penguins.html").read_text(encoding="utf-8")
