"""The monitor's examples, as a user runs them. The variables BUILT_* name the programs."""

import collections
import json
import os
import pathlib
import re
import subprocess
import sys
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parent.parent.parent


def run(*command, **options):
    return subprocess.run(command, capture_output=True, timeout=240, **options)


def built(name):
    return os.environ["BUILT_" + name.upper()]


class Edges(unittest.TestCase):
    frames = 5
    video = b"YUV4MPEG2 W64 H48 Cmono\n" + frames * (b"FRAME\n" + bytes(range(256)) * 12)

    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.trace = pathlib.Path(folder.name, "trace.json")

    def events(self):
        whole = json.loads(self.trace.read_text(), parse_float=lambda text: int(text.replace(".", "")))
        self.assertEqual(whole["otherData"], {"format": "hawser-trace", "version": 1, "dropped_records": 0})
        by_phase = collections.defaultdict(list)
        for event in whole["traceEvents"]:
            by_phase[event["ph"]].append(event)
        return by_phase

    def test_the_trace_has_tracks_arrows_and_counters(self):
        result = run(built("edges"), "--trace", self.trace, "-", "-", input=self.video)
        self.assertEqual(result.stdout, run(built("edges"), "-", "-", input=self.video).stdout)
        self.assertIn(b"Device parallel efficiency", result.stderr)
        events = self.events()
        tracks = {e["tid"]: e["args"]["name"] for e in events["M"] if e["name"] == "thread_name"}
        counts = collections.Counter(tracks[e["tid"]] for e in events["X"] if e["cat"] in ("launch", "copy", "call"))
        self.assertEqual(counts, {"uploads": 5, "kernels": 10, "downloads": 5, "writes": 5})

        ends = collections.defaultdict(list)
        for event in sorted(events["X"], key=lambda e: (e["ts"], -e["dur"])):
            stack = ends[event["tid"]] = [end for end in ends[event["tid"]] if end > event["ts"]]
            self.assertLessEqual(event["ts"] + event["dur"], min(stack, default=float("inf")), "slices must nest")
            stack.append(event["ts"] + event["dur"])

        slices = {(e["pid"], e["tid"], e["ts"]): e for e in events["X"]}
        starts = {e["id"]: e for e in events["s"]}
        self.assertEqual(len(starts), 25)
        for finish in events["f"]:
            submitted, ran = (slices[e["pid"], e["tid"], e["ts"]] for e in (starts.pop(finish["id"]), finish))
            self.assertEqual((submitted["cat"], submitted["name"]), ("submit", ran["name"]))
            self.assertLessEqual(submitted["ts"], ran["ts"])
        self.assertFalse(starts)
        self.assertEqual(list({e["name"]: e["args"]["unfinished"] for e in events["C"]}.values()), [0] * 4)

        picture = run(sys.executable, ROOT / "docs/timeline.py", self.trace, "0", "60000")
        self.assertIn(b">downloads</text>", picture.stdout, picture.stderr)

    def test_a_damaged_video_still_leaves_its_trace(self):
        self.assertEqual(run(built("edges"), "--trace", self.trace, "-", "-", input=self.video[:-9]).returncode, 1)
        self.assertEqual(len(self.events()["f"]), 20)

    def test_a_trace_that_cannot_be_written_is_refused(self):
        self.trace.write_bytes(self.video)
        for arguments, reason in {
            (self.trace.parent, "-", "-"): b"Is a directory",
            ("/dev/full", "-", "-"): b"No space left",
            (self.trace, self.trace, "-"): b"same file",
            (self.trace, "-", self.trace): b"same file",
        }.items():
            result = run(built("edges"), "--trace", *arguments, input=self.video)
            self.assertEqual(result.returncode, 1)
            self.assertIn(reason, result.stderr)
        self.assertEqual(self.trace.read_bytes(), self.video)
        self.assertEqual(run(built("edges"), "--trace").returncode, 2)


class Info(unittest.TestCase):
    def test_it_lists_what_there_is_and_says_why_not(self):
        text = run(built("info"), check=True, text=True).stdout
        short, full = re.search(r"host 0: .*, (\w{8}) \((.*)\)", text).groups()
        self.assertTrue(full.endswith(short))
        self.assertRegex(text, r"dpu( 0:|: none; .*dpu)")
        self.assertRegex(text, r"perf, for CPU time: (works|no; .*perf)")
        self.assertIn("hsa, for ROCm's kernels: no; hawser: hsa_source: HSA_TOOLS_LIB", text)


@unittest.skipUnless("BUILT_RANKS" in os.environ, "it needs Open MPI")
class Ranks(unittest.TestCase):
    def mpirun(self, ranks, *command):
        local = ["--mca", "btl", "self,vader", "--mca", "pml", "ob1", "--mca", "oob_tcp_if_include", "lo", "--mca", "plm", "isolated"]
        result = run("mpirun", "--oversubscribe", "--allow-run-as-root", "--bind-to", "none", *local, "-n", str(ranks), *command, text=True)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_known_figures(self):
        for ranks in 2, 4:
            self.mpirun(ranks, built("ranks"))

    def test_the_halo_exchange_shows_a_planted_imbalance(self):
        for ranks in 2, 4:
            [region] = json.loads(self.mpirun(ranks, built("halo_exchange"), "--imbalance", "--json"))["regions"]
            [device] = region["devices"]
            self.assertEqual((region["processes"], device["exact"]), (ranks, True))
            self.assertTrue(0 < device["kernel_ns"] < region["elapsed_ns"])
            self.assertGreaterEqual(region["host"]["useful_ns"], 300e6)
            self.assertLess(region["host"]["process_balance"], 1.8 / ranks)
            self.assertLess(region["host"]["parallel"], region["host"]["offload"])
        self.assertIn("2 processes", self.mpirun(2, built("halo_exchange")))


if __name__ == "__main__":
    unittest.main()
