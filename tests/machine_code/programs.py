"""What the rig makes of whole HIP programs, right and wrong. Usage: programs.py SUBJECT"""

import os
import resource
import subprocess
import sys
import unittest

SUBJECT = os.path.abspath(sys.argv[1])
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def run(name, seed=1):
    environment = {**os.environ, "ROCM_RIG_SEED": str(seed)}
    return subprocess.run([SUBJECT, name], env=environment, capture_output=True, text=True, timeout=120, check=False)


def values(name, seed=1):
    result = run(name, seed)
    assert result.returncode == 0, result.stderr
    return [int(each) for each in result.stdout.split()]


class MachineCode(unittest.TestCase):
    def stops(self, name, *texts):
        result = run(name)
        self.assertNotEqual(result.returncode, 0)
        for text in texts:
            self.assertIn(text, result.stdout + result.stderr)

    def test_a_missing_barrier_shows(self):
        self.assertEqual(values("barrier")[0], 16 * 256)
        self.assertLess(values("no_barrier")[0], 16 * 256)

    def test_the_seed_decides_the_order_of_workgroups(self):
        first, again, other = (values("order", seed)[:16] for seed in (1, 1, 2))
        self.assertEqual(sorted(first), list(range(16)))
        self.assertEqual(first, again)
        self.assertNotEqual(first, other)

    def test_printf(self):
        self.assertIn("thread 70 says 2.5\n", run("printf").stdout)

    def test_assert(self):
        self.stops("assert", "*out == 1' failed", "it trapped")

    def test_an_access_beyond_shared_memory(self):
        self.stops("shared", "overrun_shared", "byte 1024 is beyond the workgroup's 1024 bytes")

    def test_an_access_beyond_the_stack(self):
        self.stops("stack", "overrun_stack", "bytes overflows")

    def test_a_bad_pointer(self):
        self.stops("pointer", "use_bad_pointer", "_store_dword", "the GPU has nothing at 0x1000")

    def test_what_is_not_modelled_is_named(self):
        self.stops("instruction", "the instruction v_cubeid_f32 is not modelled")
        self.stops("modifier", "mul:2 is not modelled")


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
