"""Has Spin visit every state of each model. Each must hold, and must fail once its fence is left out."""

import pathlib
import re
import shutil
import subprocess
import tempfile
import unittest

HERE = pathlib.Path(__file__).resolve().parent


def search(model, *defines):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(HERE, folder, dirs_exist_ok=True)
        command = ["spin", *defines, "-search", "-O0", "-m1000000", "-DSAFETY", "-DNOREDUCE", model]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout


class Models(unittest.TestCase):
    def check(self, model, failure):
        report = search(model)
        self.assertIn("errors: 0", report)
        self.assertIsNone(re.search("not completed|too small", report), report)
        self.assertIn(f"pan:1: {failure}", search(model, "-DWITHOUT_FENCE"))

    def test_a_biased_lock_excludes(self):
        self.check("bias.pml", "assertion violated")

    def test_a_quiet_counter_leaves_no_waiter_asleep(self):
        self.check("counter_fence.pml", "invalid end state")


if __name__ == "__main__":
    unittest.main()
