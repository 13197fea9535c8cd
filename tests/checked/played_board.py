"""played_board.py PROGRAM: camera_pipeline on the checked backend gets every frame right, and has no hazard."""

import subprocess
import sys
import unittest

PROGRAM = sys.argv.pop(1)


def line_of(number):
    crop = [(number + x + y) % 256 for y in range(120, 176) for x in range(100, 164)]
    return f"frame {number}: from {crop[0]} to {crop[-1]}, in sum {sum(crop)}"


class PlayedBoard(unittest.TestCase):
    def expect(self, arguments, dropped):
        result = subprocess.run([PROGRAM, *arguments], capture_output=True, text=True, timeout=100)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        frames = [f"frame {number}: dropped" if number in dropped else line_of(number) for number in range(12)]
        self.assertEqual(result.stdout.splitlines(), [*frames, "The camera has 4 of its 4 buffers."])

    def test_every_frame_is_right(self):
        self.expect([], dropped=[])

    def test_a_lost_interrupt_costs_the_two_frames_in_flight(self):
        self.expect(["12", "3"], dropped=[3, 4])


unittest.main()
