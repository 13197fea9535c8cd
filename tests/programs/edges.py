"""Runs the edges example as a user would. Usage: EDGES=path/to/edges edges.py [unittest's arguments]"""

import contextlib
import math
import os
import pathlib
import random
import re
import resource
import shutil
import signal
import subprocess
import tempfile
import unittest

EDGES = os.environ["EDGES"]
CLIP = pathlib.Path("/usr/lib/python3/dist-packages/imageio/resources/images/cockatoo.mp4")


def sobel(luma, width, height, most=255):
    def at(x, y):
        return luma[min(abs(y), height - 1) * width + min(abs(x), width - 1)]

    def strength(x, y):
        weights = ((-1, 1), (0, 2), (1, 1))
        across = sum(weight * (at(x + 1, y + step) - at(x - 1, y + step)) for step, weight in weights)
        down = sum(weight * (at(x + step, y + 1) - at(x + step, y - 1)) for step, weight in weights)
        return min(most, math.isqrt(across**2 + down**2))

    return [strength(x, y) for y in range(height) for x in range(width)]


def video(width, height, colours="mono", frames=2, frame_line=b"FRAME\n", contrast=64):
    """A noisy video, and the frames that edges should make of it."""
    noise = random.Random(width * 1000 + height)
    half_width, half_height = (width + 1) // 2, (height + 1) // 2
    chroma = {"mon": 0, "411": 2 * ((width + 3) // 4) * height, "422": 2 * half_width * height, "444": 2 * width * height}
    chroma_size = chroma.get(colours[:3], 2 * half_width * half_height) + colours.endswith("alpha") * width * height
    bits = int((re.findall(r"(?:mono|p)(\d+)$", colours) or [8])[0])
    sample_size, grey = (1, "") if bits == 8 else (2, bits if bits in (9, 10, 12) else 16)

    def packed(samples):
        return b"".join(each.to_bytes(sample_size, "little") for each in samples)

    source = f"YUV4MPEG2 W{width} H{height} F25:1{' C' + colours if colours else ''}\n".encode()
    expected = f"YUV4MPEG2 W{width} H{height} F25:1 Cmono{grey}\n".encode()
    for _ in range(frames):
        luma = [noise.randrange(contrast) for _ in range(width * height)]
        source += frame_line + packed(luma) + noise.randbytes(chroma_size * sample_size)
        expected += b"FRAME\n" + packed(sobel(luma, width, height, 2**bits - 1))
    return source, expected


def run(*arguments, **options):
    options.setdefault("stdout", subprocess.PIPE)
    return subprocess.run([EDGES, *arguments], stderr=subprocess.PIPE, timeout=240, **options)


class WithFiles(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = pathlib.Path(folder.name)
        self.input = self.folder / "in.y4m"
        self.output = self.folder / "out.y4m"

    def both_ways(self, source):
        """The result and the output, through files and then through pipes."""
        self.input.write_bytes(source)
        self.output.write_bytes(b"stale" * 1000)
        yield run(self.input, self.output), self.output.read_bytes()
        piped = run("-", "-", input=source)
        yield piped, piped.stdout

    def assert_filters(self, source, expected):
        for result, output in self.both_ways(source):
            self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(output, expected)

    def assert_refused(self, result, reason):
        self.assertEqual(result.returncode, 1, result.stderr)
        self.assertIn(reason, result.stderr.decode())


class Formats(WithFiles):
    def test_colour_formats_at_odd_and_even_sizes(self):
        for colours in ("mono", "", "420", "420jpeg", "420mpeg2", "420paldv", "411", "422", "444", "444alpha"):
            for width, height in ((8, 6), (7, 5)):
                with self.subTest(colours=colours, width=width):
                    self.assert_filters(*video(width, height, colours))

    def test_deep_samples(self):
        for colours in ("mono9", "420p10", "422p12", "444p14", "mono16"):
            for width, height in ((7, 5), (1, 2)):
                with self.subTest(colours=colours, width=width):
                    self.assert_filters(*video(width, height, colours, contrast=400))

    def test_a_format_that_only_an_extension_names(self):
        for colours in ("422", "420p10"):
            source, expected = video(6, 4, colours)
            self.assert_filters(source.replace(f" C{colours}".encode(), f" XYSCSS={colours.upper()}".encode(), 1), expected)

    def test_closed_standard_streams(self):
        source, expected = video(4, 4)
        self.input.write_bytes(source)
        self.assertEqual(run(self.input, self.output, preexec_fn=lambda: os.closerange(0, 3)).returncode, 0)
        self.assertEqual(self.output.read_bytes(), expected)

    def test_sizes_with_little_or_no_interior(self):
        for width, height in ((1, 1), (1, 5), (5, 1), (2, 2), (2, 7), (7, 2), (3, 3)):
            with self.subTest(width=width, height=height):
                self.assert_filters(*video(width, height, "420"))

    def test_every_strength_in_the_vector_loop_and_its_tail(self):
        for contrast in (8, 100, 256):
            self.assert_filters(*video(133, 40, contrast=contrast))

    def test_every_pair_of_gradients(self):
        """Each lies at the centre of its own 3 x 3 pixels. The two of a pair are always both even or both odd."""
        rows, expected = [], []
        for down in range(256):
            acrosses = range(down % 2, 256, 2)
            middle = [each for across in acrosses for each in (0, 0, across // 2)]
            rows += [bytes(384), bytes(middle), bytes([0, down // 2, down % 2] * 128)]
            expected.append([min(255, math.isqrt(across**2 + down**2)) for across in acrosses])
        edges = run("-", "-", input=b"YUV4MPEG2 W384 H768 Cmono\nFRAME\n" + b"".join(rows)).stdout[-384 * 768 :]
        self.assertEqual([list(edges[start : start + 384 : 3]) for start in range(385, len(edges), 3 * 384)], expected)

    def test_more_frames_than_lanes_and_none(self):
        self.assert_filters(*video(9, 4, frames=50))
        self.assert_filters(*video(9, 4, frames=0))

    def test_parameters_on_frame_lines(self):
        self.assert_filters(*video(5, 5, frame_line=b"FRAME Xkey=value  Xother\n"))
        source, expected = video(5, 5, frames=1, frame_line=b"FRAME Itpp Xnote\n")
        self.assert_filters(source, expected.replace(b"FRAME\n", b"FRAME Itpp\n"))

    def test_the_header_keeps_its_timing_and_drops_its_chroma(self):
        self.assert_filters(b"YUV4MPEG2 C444 XYSCSS=444 H2 W3 F30000:1001 It A4:3 XCOLORRANGE=FULL\n",
                            b"YUV4MPEG2 W3 H2 F30000:1001 It A4:3 XCOLORRANGE=FULL Cmono\n")

    def test_the_built_in_pattern(self):
        result = run()
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertRegex(result.stderr.decode(), r"600 frames in .* fps")
        self.assertRegex(result.stdout.decode(), r" [1-9]\d+ pixels")


class BadInput(WithFiles):
    def test_headers(self):
        for source, reason in (
            (b"", "not a Y4M video"),
            (b"\0\0\0 ftypisom" * 9, "not a Y4M video"),
            (b"YUV4MPEG2 W4 H4", "header is cut off"),
            (b"YUV4MPEG2 " + b"X" * 9000, "more than 4096 bytes"),
            (b"YUV4MPEG2 H4\n", "no width"),
            (b"YUV4MPEG2 W4\n", "no height"),
            (b"YUV4MPEG2 W0 H4\n", "width 0"),
            (b"YUV4MPEG2 W4 H-4\n", "height -4"),
            (b"YUV4MPEG2 W4x H4\n", "width 4x"),
            (b"YUV4MPEG2 W4294967296 H4294967296\n", "width 4294967296"),
            (b"YUV4MPEG2 W" + b"9" * 30 + b" H4\n", "bad size"),
            (b"YUV4MPEG2 W100000 H100000\n", "100000x100000 is too large"),
            (b"YUV4MPEG2 W4 H4 C420p17\n", "bit depth C420p17"),
            (b"YUV4MPEG2 W4 H4 C410\n", "C410"),
            (b"YUV4MPEG2 W4 H4 XYSCSS=RGB\n", "RGB"),
        ):
            with self.subTest(reason=reason):
                for result, _ in self.both_ways(source):
                    self.assert_refused(result, reason)
                self.assertEqual(self.output.read_bytes(), b"stale" * 1000)

    def test_the_frames_before_a_damaged_one_are_kept(self):
        source, expected = video(4, 4, "420", frames=7)
        for tail, reason in (
            (b"FRA", "frame 8 is cut off"),
            (b"FRAME\n", "frame 8 is cut off after 0 of 24 bytes"),
            (b"FRAME\n" + bytes(10), "frame 8 is cut off after 10 of 24 bytes"),
            (b"FRAME\n" + bytes(23), "frame 8 is cut off after 23 of 24 bytes"),
            (b"garbage\n" + bytes(24), "frame 8 does not start with FRAME"),
        ):
            with self.subTest(reason=reason):
                for result, output in self.both_ways(source + tail):
                    self.assert_refused(result, reason)
                    self.assertEqual(output, expected)

    def test_the_input_survives_under_any_name(self):
        source, _ = video(4, 4)
        self.input.write_bytes(source)
        (self.folder / "soft").symlink_to(self.input)
        os.link(self.input, self.folder / "hard")
        for name in ("in.y4m", "soft", "hard"):
            self.assert_refused(run(self.input, self.folder / name), "same file")
        with self.input.open("rb") as reading, self.input.open("ab") as appending:
            self.assert_refused(run("-", self.input, stdin=reading), "same file")
            self.assert_refused(run(self.input, "-", stdout=appending), "same file")
        self.assertEqual(self.input.read_bytes(), source)

    def test_files_that_cannot_be_used(self):
        self.assert_refused(run(self.input, self.output), "in.y4m: No such file")
        self.assert_refused(run(self.folder, self.output), "Is a directory")
        self.assertFalse(self.output.exists())
        self.input.write_bytes(video(4, 4)[0])
        self.assert_refused(run(self.input, self.folder / "missing" / "out"), "out: No such file")
        self.assert_refused(run(self.input, "/dev/full"), "No space left")

    def test_a_slip_after_trace_costs_no_video(self):
        source, _ = video(4, 4)
        self.input.write_bytes(source)
        for arguments in ((self.input, self.output), (self.input,), (self.output, self.input, self.output)):
            self.assertNotEqual(run("--trace", *arguments).returncode, 0)
            self.assertEqual(self.input.read_bytes(), source)
            self.assertFalse(self.output.exists())

    def test_the_output_survives_a_lack_of_memory(self):
        self.input.write_bytes(b"YUV4MPEG2 W16384 H16384 Cmono16\n")
        self.output.write_bytes(b"stale")
        result = run(self.input, self.output, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (1 << 29, 1 << 29)))
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(self.output.read_bytes(), b"stale")

    def test_a_reader_that_leaves_early(self):
        self.input.write_bytes(b"YUV4MPEG2 W1000 H1000 Cmono\n" + (b"FRAME\n" + bytes(1000 * 1000)) * 9)
        with subprocess.Popen([EDGES, self.input, "-"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            process.stdout.read(100)
            process.stdout.close()
            self.assertIn(b"Broken pipe", process.stderr.read())
        self.assertEqual(process.returncode, 1)

    def test_usage(self):
        result = run("one")
        self.assertEqual(result.returncode, 2)
        self.assertIn(b"usage", result.stderr)


def children_of(parent):
    for folder in pathlib.Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # the process has ended meanwhile
            if f"\nPPid:\t{parent}\n".encode() in (folder / "status").read_bytes():
                yield int(folder.name)


class TwoProcesses(unittest.TestCase):
    """For edges_shared."""

    def start(self):
        """The first process, with one frame through and waiting for more, and the id of the second."""
        source, expected = video(4, 4, frames=1)
        pipe = subprocess.PIPE
        process = self.enterContext(subprocess.Popen([EDGES, "-", "-"], stdin=pipe, stdout=pipe, stderr=pipe))
        process.stdin.write(source)
        process.stdin.flush()
        self.assertEqual(process.stdout.read(len(expected)), expected)
        [second] = children_of(process.pid)
        return process, second

    def test_the_first_reports_the_death_of_the_second(self):
        process, second = self.start()
        os.kill(second, signal.SIGKILL)
        _, errors = process.communicate(b"FRAME\n" + bytes(16))
        self.assertEqual(process.returncode, 1)
        self.assertIn(f"process {second} ended without releasing", errors.decode())

    def test_the_second_ends_when_the_first_dies(self):
        process, _ = self.start()
        process.kill()
        self.assertIn(f"process {process.pid} ended without releasing", process.stderr.read().decode())


@unittest.skipUnless("CI" in os.environ or (shutil.which("ffmpeg") and CLIP.exists()), "needs ffmpeg and python3-imageio")
class RealClip(WithFiles):
    def assert_equals_ffmpeg(self, frames, *conversion):
        theirs = self.folder / "ffmpeg.y4m"
        ffmpeg = ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i"]
        subprocess.run([*ffmpeg, CLIP, *conversion, "-strict", "-1", self.input], check=True)
        subprocess.run([*ffmpeg, self.input, "-vf", "extractplanes=y,sobel", "-strict", "-1", theirs], check=True)
        result = run(self.input, self.output)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn(f"edges: {frames} frames", result.stderr.decode())
        self.assertTrue(same_after_header(self.output, theirs))

    def test_the_whole_clip(self):
        self.assert_equals_ffmpeg(280)

    def test_an_odd_size(self):
        self.assert_equals_ffmpeg(9, "-frames:v", "9", "-s", "333x77", "-pix_fmt", "yuv420p")

    def test_other_formats(self):
        for name in ("yuv420p9", "yuv420p10", "yuv422p12", "yuv444p16", "gray16", "yuv411p", "yuva444p"):
            with self.subTest(name):
                self.assert_equals_ffmpeg(3, "-frames:v", "3", "-s", "334x77", "-pix_fmt", name)


def same_after_header(first, second):
    with first.open("rb") as a, second.open("rb") as b:
        a.readline()
        b.readline()
        return a.read() == b.read()


if __name__ == "__main__":
    unittest.main()
