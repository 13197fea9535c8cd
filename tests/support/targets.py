"""targets.py FOLDER SUITE...: prints the Ninja targets that those suites of a Meson build folder need.

`meson test` would choose them itself, but it builds everything for a suite that needs nothing.
"""

import json
import os
import pathlib
import sys

folder = pathlib.Path(sys.argv[1])
tests, targets = (json.loads((folder / f"meson-info/intro-{name}.json").read_text()) for name in ("tests", "targets"))
needed = set()
for suite in sys.argv[2:]:
    chosen = [test for test in tests if f"hawser:{suite}" in test["suite"]]
    if not chosen:
        sys.exit(f"The build in {folder} has no tests in the suite '{suite}'.")
    needed.update(*(test["depends"] for test in chosen))
for target in targets:
    if target["id"] in needed:
        print(os.path.relpath(target["filename"][0], folder))
