"""build_time.py [ROUNDS]: the CPU time of compiling Hawser's main header, beside that of the other headers that it needs."""

import pathlib
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile

ROOT = pathlib.Path(__file__).resolve().parent.parent
TARGET = 1.5


def seconds_of(command, folder):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, cwd=folder, check=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def measure(compiler, folder, rounds):
    command = [compiler, "-std=c++20", "-O2", f"-I{ROOT}/include"]
    (folder / "all.hpp").write_text("#include <hawser/hawser.hpp>\n")
    shutil.copy(folder / "all.hpp", folder / "ours.cpp")
    (folder / "app.cpp").write_text(re.search(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1])
    listed = subprocess.run([*command, "-MM", "ours.cpp"], cwd=folder, check=True, capture_output=True, text=True).stdout
    text = "".join((ROOT / name).read_text() for name in re.findall(r"include/hawser/\S+", listed))
    others = sorted(set(re.findall(r"#include <(?!hawser/).*>\n", text)))
    (folder / "theirs.cpp").write_text("".join(f"#if __has_include({each[9:-1]})\n{each}#endif\n" for each in others))
    subprocess.run([*command, "-x", "c++-header", "all.hpp", "-o", "all.hpp.gch"], cwd=folder, check=True)
    jobs = {
        "<hawser/hawser.hpp>": ["-c", "ours.cpp"],
        "its standard, system and Boost headers": ["-c", "theirs.cpp"],
        "the README's program, linked": ["app.cpp"],
        "the same, with the header precompiled": ["-include", "all.hpp", "app.cpp"],
    }
    times = [[seconds_of(command + each, folder) for each in jobs.values()] for _ in range(rounds)]
    print(f"\nBuilding with {compiler} -O2")
    for name, column in zip(jobs, zip(*times)):
        print(f"  {name:40} {statistics.median(column):6.2f} s")
    ratio = statistics.median(each[0] / each[1] for each in times)
    print(f"  the first over the second {ratio:21.2f}   target {TARGET} or less: {'met' if ratio <= TARGET else 'MISSED'}")


if __name__ == "__main__":
    for name in filter(shutil.which, ["g++", "clang++-19"]):
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, pathlib.Path(scratch), int(sys.argv[1]) if len(sys.argv) > 1 else 5)
