"""Runs the cases of suite.hip that need a process of their own. Usage: programs.py SUITE"""

import os
import subprocess
import sys
import unittest


def run(case, **variables):
    command = [sys.argv[1], "--no-skip", f"--test-case={case}"]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True, timeout=240, check=False)


class Programs(unittest.TestCase):
    def run_well(self, case, **variables):
        result = run(case, **variables)
        self.assertEqual(result.returncode, 0, result.stdout + result.stderr)
        self.assertRegex(result.stdout, r"test cases: +1 \| +1 passed")
        return result.stdout

    @unittest.skipIf(os.path.exists("/dev/kfd"), "it needs the rig's two GPUs")
    def test_hip_may_number_the_gpus_in_its_own_way(self):
        self.run_well("each GPU runs*", HIP_VISIBLE_DEVICES="1,0")
        self.run_well("only GPU 1*", HIP_VISIBLE_DEVICES="1")

    def test_printf_prints(self):
        output = self.run_well("printf")
        self.assertIn("item 0 has 1\n", output)
        self.assertIn("item 1 has 1\n", output)

    def test_a_false_assertion_is_named(self):
        result = run("assert")
        self.assertNotEqual(result.returncode, 0)
        self.assertIn("values[i] != 13", result.stdout + result.stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
