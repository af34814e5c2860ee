# The hooks run the tools of the active virtual environment, at the versions in requirements-dev.txt.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, pyi, markdown]
      - id: cython-lint
        name: cython-lint
        entry: cython-lint
        language: system
        types: [cython]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        files: ^(src|ampdc_c)/.*\.pyi?$
        pass_filenames: false
      - id: import-linter
        name: import layers
        entry: lint-imports
        language: system
        files: ^(src|ampdc_c)/.*\.py$
        pass_filenames: false
