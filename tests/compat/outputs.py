"""outputs.py WRITER: all that the samples of reports and traces have is still in what `WRITER report|trace` prints."""

import json
import pathlib
import subprocess
import sys
import unittest

SAMPLES = pathlib.Path(__file__).resolve().parent / "samples"
WRITER = sys.argv.pop(1)


def members(value, path=""):
    """Each path with its type. Events are told apart by their phase and category."""
    if isinstance(value, list):
        return {member for each in value for member in members(each, path)}
    if isinstance(value, dict):
        path += "".join(f"[{value[key]}]" for key in ("format", "ph", "cat") if key in value)
        return {member for key, each in value.items() for member in members(each, f"{path}.{key}")}
    return {(path, type(value).__name__)}


class Outputs(unittest.TestCase):
    def test_nothing_has_gone(self):
        for name in "report", "trace":
            today = members(json.loads(subprocess.run([WRITER, name], check=True, capture_output=True).stdout))
            samples = list(SAMPLES.glob(f"{name}.*.json"))
            self.assertTrue(samples)
            for each in samples:
                self.assertEqual(members(json.loads(each.read_text())) - today, set())


if __name__ == "__main__":
    unittest.main()
