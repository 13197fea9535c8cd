"""Adds up the test cases that Meson last ran in some build folders, and the `summary` file of any that has one.

Usage: summary.py STATUS FOLDER..., where a STATUS other than 0 says that something failed, perhaps outside the tests.
"""

import json
import pathlib
import re
import sys


def cases_of(test):
    """Passed, failed and skipped: doctest's or unittest's own count, or else the program as one case."""
    output = re.sub(r"\x1b\[[0-9;]*m", "", test.get("stdout", "") + test.get("stderr", ""))
    passed = failed = skipped = 0
    if found := re.search(r"test cases: +\d+ \| +(\d+) passed \| +(\d+) failed \| +(\d+) skipped", output):
        passed, failed, skipped = map(int, found.groups())
        if any(word.startswith("--test-") for word in test["command"]):
            skipped = 0  # doctest counts what a filter leaves out, which another run has
    elif found := re.search(r"^Ran (\d+) tests? in .*\n\n(.*)", output, re.M):
        failed = sum(map(int, re.findall(r"(?:failures|errors)=(\d+)", found[2])))
        skipped = sum(map(int, re.findall(r"skipped=(\d+)", found[2])))
        passed = max(0, int(found[1]) - failed - skipped)
    elif test["result"] == "OK":
        passed = 1
    elif test["result"] == "SKIP":
        skipped = 1
    if test["result"] not in ("OK", "SKIP"):
        failed = max(failed, 1)
    return passed, failed, skipped


def main():
    counts = [(0, 0, 0)]
    for folder in sys.argv[2:]:
        log = pathlib.Path(folder, "meson-logs", "testlog.json")
        if log.exists():
            counts += [cases_of(json.loads(line)) for line in log.read_text().splitlines()]
        if (own := pathlib.Path(folder, "summary")).exists():
            counts.append(tuple(map(int, re.findall(r"\d+", own.read_text()))))
    passed, failed, skipped = map(sum, zip(*counts))
    failed = max(failed, int(sys.argv[1] != "0"))
    print(f"{passed} passed, {failed} failed, {skipped} skipped")


if __name__ == "__main__":
    main()
