name: Tests
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", tests: tests }
          - { os: ubuntu-latest, python: "3.14", tests: tests }
          # These two need Linux's limits on memory, its tmpfs and strace.
          - os: macos-latest
            python: "3.13"
            tests: >-
              --ignore tests/survival/test_limits.py
              --ignore tests/survival/test_interruption.py
          # The other tests take links, modes and a POSIX shell for granted.
          - os: windows-latest
            python: "3.13"
            tests: >-
              tests/systems/test_any_system.py tests/systems/test_file_names.py
              tests/rules tests/learning/rules
    runs-on: ${{ matrix.os }}
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install -e ".[dev]"
      - run: pytest -n auto ${{ matrix.tests }}
  floors:
    name: The lowest versions that pyproject.toml allows
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: pip install uv && uv venv
      - run: uv pip install --resolution lowest-direct -e ".[dev,model]"
      - run: .venv/bin/pytest -n auto
