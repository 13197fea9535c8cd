"""Prints the line `N passed, N failed, N skipped`.

Usage: summary.py STATUS TESTLOG, where TESTLOG is Meson's testlog.json, which need not exist. A STATUS other than 0
says that something failed, perhaps outside the tests.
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
    log = pathlib.Path(sys.argv[2])
    if log.exists():
        counts += [cases_of(json.loads(line)) for line in log.read_text().splitlines()]
    passed, failed, skipped = map(sum, zip(*counts))
    failed = max(failed, int(sys.argv[1] != "0"))
    print(f"{passed} passed, {failed} failed, {skipped} skipped")


if __name__ == "__main__":
    main()
