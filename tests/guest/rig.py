"""Tests the guest rig itself. Usage: rig.py RUN SUBJECT"""

import subprocess
import sys
import unittest

RUN, SUBJECT = sys.argv[1:3]


def run(*words):
    return subprocess.run([RUN, *words], capture_output=True, text=True, timeout=200)


class Rig(unittest.TestCase):
    def test_it_returns_the_status(self):
        self.assertEqual(run(SUBJECT, "exit", "7").returncode, 7)
        self.assertEqual(run(SUBJECT, "abort").returncode, 134)

    def test_arguments_variables_and_files_arrive_and_output_returns_unchanged(self):
        result = run("--dpu=dpcma", "--env=A=b c", f"--file={__file__}", SUBJECT, "", "$x 'y'", "rig.py", "/dev/dpcma")
        self.assertEqual(result.stdout, "[]\n[$x 'y']\n[rig.py] exists\n[/dev/dpcma] exists\n{HOME=/work}{A=b c}")
        self.assertEqual(result.returncode, 0)

    def test_a_hang_or_a_kernel_warning_is_a_failure(self):
        self.assertEqual(run("--seconds=3", SUBJECT, "hang").returncode, 125)
        result = run(SUBJECT, "warn")
        self.assertEqual(result.returncode, 125)
        self.assertIn("kernel complained", result.stdout)

    def test_its_cpus_keep_the_order_that_arm_promises(self):
        self.assertEqual(run(SUBJECT, "order").returncode, 0)

    def test_mistakes_are_explained(self):
        self.assertIn("static programs for Arm", run(__file__).stdout)
        self.assertIn("no file", run("nonesuch").stderr)
        self.assertIn("usage", run("--dpu=nonesuch", SUBJECT).stderr)


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
