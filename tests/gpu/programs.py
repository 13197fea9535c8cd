"""Runs the examples as they are built for a GPU.

Usage: programs.py HOST_EDGES GPU_EDGES PROGRAM..., where each PROGRAM checks its own results.
"""

import pathlib
import random
import subprocess
import sys
import tempfile
import unittest

HOST_EDGES, GPU_EDGES, *PROGRAMS = (str(pathlib.Path(each).resolve()) for each in sys.argv[1:])


class Programs(unittest.TestCase):
    def run_well(self, *command):
        result = subprocess.run(command, capture_output=True, text=True, timeout=240, check=False)
        self.assertEqual(result.returncode, 0, f"{command}: {result.stdout}{result.stderr}")

    def test_the_short_examples_get_their_results(self):
        for program in PROGRAMS:
            self.run_well(program)

    def test_edges_writes_what_it_does_on_the_host(self):
        width, height, frames = 322, 182, 12
        noise = random.Random(1)
        video = f"YUV4MPEG2 W{width} H{height} F25:1 Ip C420jpeg\n".encode()
        video += b"".join(b"FRAME\n" + noise.randbytes(width * height * 3 // 2) for _ in range(frames))
        with tempfile.TemporaryDirectory() as folder:
            source, expected, found = (pathlib.Path(folder, name + ".y4m") for name in ("in", "host", "gpu"))
            source.write_bytes(video)
            self.run_well(HOST_EDGES, source, expected)
            self.run_well(GPU_EDGES, source, found)
            self.assertGreater(expected.stat().st_size, width * height * frames)
            self.assertTrue(found.read_bytes() == expected.read_bytes())


if __name__ == "__main__":
    unittest.main(argv=sys.argv[:1])
