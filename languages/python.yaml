title: Python
aliases: [python3, py, py3, python3numpy]
extensions: [.py, .py3]
source_file: main.py
install: {apt: [python3], conda: [python]}

tools:
  python:
    names: [python3]
    ask: [-I, -S, -c, "import sys; print(getattr(sys, '_base_executable', sys.executable))"]
version: {ask: ["{python}", --version], pattern: '\d+\.\d+\.\d+'}

support: [python/nsjudge_fork_server.py, python/nsjudge_harness.py, python/nsjudge_honesty.py,
          python/nsjudge_isolated.py, python/nsjudge_link.py, python/nsjudge_copies.py,
          python/nsjudge_handles.py, python/nsjudge_test_end.py, python/nsjudge_solution_end.py,
          python/nsjudge_script.py, python/nsjudge_typed.py, python/nsjudge_values.py, python/nsjudge_pytest.py]
prepare:
  bytecode:
    commands:
      - [/bin/sh, -c, "cp {support}/*.py ."]
      - ["{python}", -m, compileall, -q, -d, "{support}", --invalidation-mode, unchecked-hash, .]
    outputs: [__pycache__/*]

syntax_check:
  command: ["{python}", "{support}/nsjudge_harness.py", --check, "{sources}"]

run:
  command: ["{python}", "{entry}"]
  # Each run is forked from this waiting interpreter.
  host: ["{python}", -c, "import sys; sys.path[0] = '{support}'; import nsjudge_fork_server; nsjudge_fork_server.main()"]
  env:
    PYTHONHASHSEED: "0"  # the same order in sets, and so the same verdict, every time
    PYTHONINTMAXSTRDIGITS: "0"  # integers of any length can be printed
    PYTHONDONTWRITEBYTECODE: "1"
    PYTHONUTF8: "1"
    # Numeric libraries would start a thread for each of the host's cores.
    OMP_NUM_THREADS: "1"
    OPENBLAS_NUM_THREADS: "1"
    MKL_NUM_THREADS: "1"
  mounts:
    /bin: os.system and subprocess look for the shell here.
    /usr/bin: The usual commands.
  hide:
    /usr/lib/python3/dist-packages: Without an environment there is the standard library alone.
    "{python_prefix}/lib*/python3*/*-packages": The same.
    /usr/local/lib/python3*/*-packages: The same.
  # A traceback whose last frame is not at a `raise`; or Python's last words, when it can print none.
  out_of_memory:
    - '^[ |]*  File .*\n(?:(?!.*\braise\b)[ |]*    (?!File ).*\n){0,20}[ |]*(?:\S+\.)?\w*MemoryError\b.*'
    - '^(?:Fatal Python error: .*[Mm]emory|object type name: MemoryError)'
  thread_exception:
    - '^Exception (?:in thread|ignored in thread started by).*\nTraceback .*\n(?: .*\n)*(?:\S.*\n\n(?:During handling|The above exception) .*\n\nTraceback .*\n(?: .*\n)*)*(?P<name>[\w.]*).*'
  failed_assertion: ['^AssertionError\b']

harness:
  command: ["{python}", "{support}/nsjudge_harness.py", "{entry}"]
  kinds: [call, code]

driver:
  types: {long: int, char: str, string: str, ListNode: "Optional[ListNode]", TreeNode: "Optional[TreeNode]",
          array: "List[{item}]", void: None}
  declaration: |
    class Solution:
        def {function}(self, {parameters}) -> {returns}:
  parameter: "{name}: {type}"

self_test:
  source: |
    print(input())

variants:
  python3.10:
    {title: Python 3.10, tools: {python: {names: [python3.10]}}, install: {apt: null, conda: [python=3.10]}}
  python3.11:
    {title: Python 3.11, tools: {python: {names: [python3.11]}}, install: {apt: null, conda: [python=3.11]}}
  python3.12:
    {title: Python 3.12, tools: {python: {names: [python3.12]}}, install: {apt: null, conda: [python=3.12]}}
  python3.13:
    {title: Python 3.13, tools: {python: {names: [python3.13]}}, install: {apt: null, conda: [python=3.13]}}
  python3.14:
    {title: Python 3.14, tools: {python: {names: [python3.14]}}, install: {apt: null, conda: [python=3.14]}}

environments:
  numpy:
    packages: {pip: [numpy]}
    run: &with_libraries
      env: {PYTHONPATH: "{libraries}", PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1"}
      preload: [numpy]
      syscalls:
        socket: {action: EACCES, reason: Libraries probe for IPv6 when they are imported.}
    self_test: {source: "import numpy\nprint(input())\n"}
  scientific:
    packages: {pip: [numpy, scipy, pandas, sympy, networkx, sortedcontainers, pytest]}
    run: *with_libraries
    suites: &pytest
      pytest: {command: ["{python}", "{support}/nsjudge_pytest.py", "{program}", "{suite_files}"]}
    self_test: {source: "import numpy, pandas, scipy, sympy\nprint(input())\n"}
  pytest:
    packages: {pip: [pytest]}
    run: *with_libraries
    suites: *pytest
    self_test: {source: "import pytest\nprint(input())\n"}
  analysis:
    packages: {pip: [numpy, pandas, tzdata, matplotlib, python-docx, python-pptx, openpyxl, reportlab,
                     scipy, scikit-learn, tabulate, jinja2, ipython, e2b-charts]}
    run: *with_libraries
    self_test: {source: "import docx, matplotlib, openpyxl, pandas, pptx, reportlab\nprint(input())\n"}
  checktestdata:  # for the .ctd input validators of Kattis packages
    packages: {pip: [checktestdata]}
    run: {env: {PYTHONPATH: "{libraries}"}}
    self_test: {source: "import checktestdata\nprint(input())\n"}
