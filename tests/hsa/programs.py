"""Whole programs on the rig: its checks and settings, the HSA examples, and tools under a HIP program.

The variables BUILT_* name the programs, and RIG the stand-in's library.
"""

import json
import os
import pathlib
import re
import resource
import signal
import subprocess
import unittest

ROOT = pathlib.Path(__file__).resolve().parent.parent.parent
KERNELS = pathlib.Path(os.environ["HAWSER_TEST_KERNELS"])
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def built(name):
    return os.environ["BUILT_" + name.upper()]


def run(*command, **variables):
    rig = pathlib.Path(os.environ["RIG"])
    folders = [str(rig.parent)] + os.environ.get("ROCM_LIBRARIES", "").split(":")
    preload = {"LD_PRELOAD": rig.name, "LD_LIBRARY_PATH": ":".join(filter(None, folders))}
    environment = {**os.environ, **preload, **variables}
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


class Case(unittest.TestCase):
    def expect(self, result, status, text=""):
        self.assertEqual(result.returncode, status, result.stderr[-2000:])
        self.assertIn(text, result.stdout + result.stderr)


class Checks(Case):
    def catches(self, mistake, check, text):
        self.expect(run(built("mistakes"), mistake, "right"), 0)
        result = run(built("mistakes"), mistake, "wrong")
        self.expect(result, -signal.SIGABRT, f"the {check} check failed")
        self.assertIn(text, result.stderr)

    def test_a_doorbell_past_the_last_packet(self):
        self.catches("doorbell_past_the_end", "doorbell", "rung with 1 at write index 1")

    def test_a_doorbell_that_goes_backwards(self):
        self.catches("doorbell_backwards", "doorbell", "rung with 0 after 1")

    def test_a_missing_barrier_bit(self):
        self.catches("no_barrier_bit", "barrier", "packet 1 (touch) has no barrier bit")

    def test_a_missing_release_for_the_cpu(self):
        self.catches("no_release_for_the_cpu", "fence", "signals completion")

    def test_a_missing_release_for_a_copy(self):
        self.catches("no_release_for_a_copy", "fence", "a copy engine uses")

    def test_a_missing_acquire(self):
        self.catches("no_acquire", "fence", "no system-scope acquire")

    def test_arguments_that_are_reused_early(self):
        self.catches("early_reuse", "kernarg", "packet 0 changed before it completed")

    def test_a_check_can_be_switched_off(self):
        self.expect(run(built("mistakes"), "no_acquire", "wrong", ROCM_RIG_UNCHECKED="barrier,fence"), 0)


class Example(Case):
    def launch(self, **options):
        return run(built("example"), KERNELS / "bundle.co", **options)

    def test_it_launches_and_times(self):
        result = self.launch()
        self.expect(result, 0)
        self.assertGreater(float(re.search(r"ran the kernel in (\S+) us", result.stdout)[1]), 0)

    def test_without_a_gpu_it_says_why(self):
        self.expect(self.launch(ROCM_RIG_GPUS="0"), 1, "has 0 devices (hsa_init failed")

    def test_kernels_can_be_skipped(self):
        self.expect(self.launch(ROCM_RIG_KERNELS="skip"), 1, "ran the kernel")

    def test_faults_can_come_from_the_environment(self):
        self.expect(self.launch(ROCM_RIG_FAULT="queue_error"), 1, "the GPU stopped the queue")
        self.expect(self.launch(ROCM_RIG_FAULT="memory_fault"), 1, "memory fault")
        self.expect(self.launch(ROCM_RIG_FAULT="queue_error:1"), 0)

    def test_a_bad_setting_is_explained(self):
        for name, value in {"GPUS": "9", "BAR": "huge", "SEED": "-1", "FAULT": "allocation:x"}.items():
            self.expect(self.launch(**{"ROCM_RIG_" + name: value}), 2, f"ROCM_RIG_{name} is '{value}', and must be")


class Tools(Case):
    """The program's status is 0 if its kernel ran an odd number of times, as it asked, and 1 if an even number."""

    def under(self, tool, launches, **variables):
        return run(built("hip_program"), str(launches), HSA_TOOLS_LIB=built(tool), **variables)

    def test_the_example_sees_a_hip_programs_dispatches(self):
        result = self.under("example_tool", 3)
        self.expect(result, 0)
        self.assertEqual(result.stderr.count("dispatch of 1792 x 1 x 1"), 3)

    def test_a_monitor_sees_a_hip_programs_kernels(self):
        result = run(built("traced"), "301", HSA_TOOLS_LIB=built("trace_tool"))
        self.expect(result, 0, "another monitor is using the tool")
        report, _, trace = map(json.loads, result.stdout.split("\n", 2))
        [device] = report["regions"][0]["devices"]
        self.assertTrue(device["exact"] and device["uuid"].startswith("GPU-"))
        dispatches = [e["dur"] for e in trace["traceEvents"] if e["name"] == "dispatch"]
        self.assertIn(len(dispatches), range(301, 305))  # HIP may copy with kernels
        self.assertTrue(0 < device["kernel_ns"] < report["regions"][0]["elapsed_ns"])
        self.assertAlmostEqual(sum(dispatches), device["kernel_ns"] / 1000, delta=1)

    def test_expansions_that_overflow_the_ring_all_run(self):
        result = self.under("tool", 3001, TOOL_MODE="expand", ROCM_RIG_TRACE="1")
        self.expect(result, 0)
        self.assertEqual(result.stderr.count("kernel scale"), 9 * 3001)

    def test_a_dropped_packet_does_not_run(self):
        self.expect(self.under("tool", 3, TOOL_MODE="drop"), 1)

    def test_a_handler_that_throws_loses_its_packet(self):
        self.expect(self.under("tool", 3, TOOL_MODE="throw"), 1, "tool: boom")

    def test_a_queue_with_an_empty_handler_is_not_made(self):
        result = run(built("example"), KERNELS / "bundle.co", HSA_TOOLS_LIB=built("tool"), TOOL_MODE="empty")
        self.expect(result, 1, "a handler is empty")


class OtherRelease(Case):
    def test_a_tool_for_another_release_steps_aside(self):
        result = run(built("hip_program"), "3", HSA_TOOLS_LIB=built("mismatched_tool"))
        self.expect(result, 0, "build it with this ROCm's headers")
        self.assertNotIn("dispatch of", result.stderr)

    def test_a_monitor_then_says_why_it_sees_nothing(self):
        result = run(built("traced"), "3", HSA_TOOLS_LIB=built("mismatched_trace_tool"))
        self.expect(result, 0, "the runtime has not loaded the tool")


class Script(Case):
    def script(self, *command):
        return subprocess.run([ROOT / "tests/rigs/rocm/run", *command], capture_output=True, text=True, timeout=600)

    @unittest.skipIf("HAWSER_IN_ROCM_NEXT" in os.environ, "rocminfo 7 asks sysfs for the kernel's module")
    def test_it_runs_any_program_on_two_gpus(self):
        result = self.script("rocminfo")
        self.expect(result, 0)
        self.assertEqual(result.stdout.count("ROCm rig (not a GPU)"), 2)

    def test_it_passes_on_arguments_and_the_status(self):
        self.expect(self.script("sh", "-c", 'echo "$0"; exit 7', "two words"), 7, "two words\n")
        self.expect(self.script(), 2, "usage")


if __name__ == "__main__":
    unittest.main()
