"""release_1.py build|speed [--quick]: compiling Hawser's headers, or its small jobs, beside release 1, which Git supplies."""

import pathlib
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parent.parent
RELEASE_1 = "64c32c2"


def seconds_of(command, folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def first_program(tree):
    return re.search(r"```cpp\n(.*?)```", (tree / "README.md").read_text(), re.S)[1]


def time_builds(compiler, folder, rounds):
    sources = {
        "core.cpp": "#include <hawser/core.hpp>\n",
        "all.cpp": "#include <hawser/hawser.hpp>\n",
        "app.cpp": first_program(ROOT),
        "old_app.cpp": first_program(folder),
    }
    for name, text in sources.items():
        (folder / name).write_text(text)
    now, then = ([compiler, "-std=c++20", "-O2", f"-I{tree}/include"] for tree in (ROOT, folder))
    jobs = {
        "<hawser/core.hpp>": (now + ["-c", "core.cpp"], then + ["-c", "all.cpp"]),
        "<hawser/hawser.hpp>": (now + ["-c", "all.cpp"], then + ["-c", "all.cpp"]),
        "the README's program, linked": (now + ["app.cpp"], then + ["old_app.cpp"]),
    }
    print(f"\nBuilding with {compiler} -O2{'now':>18}{'release 1':>12}{'ratio':>8}")
    for name, commands in jobs.items():
        times = [[seconds_of(command, folder) for command in commands] for _ in range(rounds)]
        new, old = (statistics.median(column) for column in zip(*times))
        print(f"  {name:32} {new:6.2f} s {old:9.2f} s {statistics.median(a / b for a, b in times):7.2f}")


def time_jobs(folder, rounds):
    programs = [folder / "now", folder / "then"]
    for program, tree in zip(programs, (ROOT, folder)):
        subprocess.run(["g++", "-std=c++20", "-O2", f"-I{tree}/include", ROOT / "benchmarks/small_jobs.cpp", "-o", program], check=True)
    print(f"\nSmall jobs, in ns{'now':>24}{'release 1':>12}{'ratio':>8}")
    for job in "streamed", "three buffers", "round trip", "process round trip", "guard":
        times = []
        for turn in range(rounds):
            figures = {each: float(subprocess.check_output([each, job])) for each in programs[:: 1 if turn % 2 else -1]}
            times.append([figures[each] for each in programs])
        new, old = (statistics.median(column) for column in zip(*times))
        print(f"  {job:32} {new:6.1f} {old:11.1f} {statistics.median(a / b for a, b in times):7.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.run(["git", "archive", RELEASE_1, "include", "README.md"], cwd=ROOT, check=True, stdout=subprocess.PIPE)
        subprocess.run(["tar", "-x", "-C", scratch], input=archive.stdout, check=True)
        quick = "--quick" in sys.argv
        if sys.argv[1] == "speed":
            time_jobs(pathlib.Path(scratch), 1 if quick else 61)
        for name in filter(shutil.which, ["g++", "clang++-19"] if sys.argv[1] == "build" else []):
            time_builds(name, pathlib.Path(scratch), 1 if quick else 5)
