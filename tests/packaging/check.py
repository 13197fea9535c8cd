"""Uses Hawser from outside the checkout, in each way that it is packaged. Usage: CXX='c++' check.py [unittest's arguments]"""

import functools
import hashlib
import os
import pathlib
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
CXX = shlex.split(os.environ.get("CXX", "c++"))
LIBRARY_ALONE = ["-Dtests=disabled", "-Dexamples=disabled", "-Dbenchmarks=disabled"]
VERSION = re.search(r"version: '(.*)'", (ROOT / "meson.build").read_text())[1]
scratch = tempfile.TemporaryDirectory(prefix="hawser ")
WORK = pathlib.Path(scratch.name)

MESON_PROJECT = """project('app', 'cpp', default_options: ['cpp_std=c++20', 'buildtype=plain'])
hawser = dependency('hawser', version: '>=1')
executable('first_screen', 'first_screen.cpp', dependencies: [hawser, dependency('hawser-host')])
"""

# It asks for 1.0, as projects that were written for that release do.
CMAKE_PROJECT = """cmake_minimum_required(VERSION 3.17)
project(app CXX)
find_package(hawser 1.0 REQUIRED)
add_executable(first_screen first_screen.cpp)
target_link_libraries(first_screen hawser::hawser)
"""

FETCH = """include(FetchContent)
FetchContent_Declare(hawser GIT_REPOSITORY "file://{}" GIT_TAG main SOURCE_SUBDIR .packaging)
FetchContent_MakeAvailable(hawser)"""
FIND = "find_package(hawser 1.0 REQUIRED)"
COMPONENTS = "host checked dma_heap dpu u_dma_buf hsa hip cuda papi mpi"
IN_CI = bool(os.environ.get("CI"))
needs_rocm = unittest.skipUnless(IN_CI or "HAWSER_TEST_KERNELS" in os.environ, "it needs ROCm")
needs_nvcc = unittest.skipUnless(IN_CI or shutil.which("nvcc"), "it needs nvcc")


def run(*command, cwd=WORK, stdin=b"", **variables):
    result = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, env={**os.environ, **variables})
    assert result.returncode == 0, f"{command}\n{result.stdout.decode(errors='replace')}{result.stderr.decode()}"
    return result.stdout


@functools.cache
def repository():
    """The working tree as one commit, so that what is not committed yet is tested too."""
    clone = WORK / "hawser"
    shutil.copytree(ROOT, clone, ignore=lambda folder, names: {".git", "build"} if folder == str(ROOT) else {})
    run("git", "init", "-q", "-b", "main", cwd=clone)
    run("git", "add", ".", cwd=clone)
    run("git", "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-qm", "all", cwd=clone)
    run("meson", "setup", "build", *LIBRARY_ALONE, f"--prefix={WORK}/installed", cwd=clone)
    return clone


@functools.cache
def installed():
    run("meson", "install", "-C", "build", cwd=repository())
    return WORK / "installed"


def pkg_config(*arguments):
    return shlex.split(run("pkg-config", *arguments, PKG_CONFIG_PATH=f"{installed()}/share/pkgconfig").decode())


class Project(unittest.TestCase):
    """An empty folder with copies of the two programs."""

    def setUp(self):
        self.app = pathlib.Path(tempfile.mkdtemp(dir=WORK))
        first_screen = re.search(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
        (self.app / "first_screen.cpp").write_text(first_screen)
        shutil.copy(ROOT / "examples/edges.cpp", self.app)
        shutil.copytree(ROOT / "examples/video", self.app / "video")

    def expect_the_program(self, folder):
        run(folder / "first_screen")

    def expect_meson_to_build(self, wrap):
        (self.app / "meson.build").write_text(MESON_PROJECT)
        (self.app / "subprojects").mkdir(exist_ok=True)
        (self.app / "subprojects/hawser.wrap").write_text(wrap + "[provide]\ndependency_names = hawser, hawser-host\n")
        run("meson", "setup", "--wrap-mode=forcefallback", "build", cwd=self.app)
        run("meson", "compile", "-j1", "-C", "build", cwd=self.app)
        self.expect_the_program(self.app / "build")
        self.assertEqual(list(self.app.glob("build/subprojects/**/*.o")), [])

    def configure_with_cmake(self, project, *options, prefix=None, **variables):
        (self.app / "CMakeLists.txt").write_text(project)
        shutil.rmtree(self.app / "build", ignore_errors=True)
        return run("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix or installed()}", *options, cwd=self.app, **variables)


class Languages:
    """What the CMake targets do for CUDA and HIP files. `get_hawser` is the CMake code that defines the targets."""

    def expect_cxx20(self, language, file, target, *options):
        (self.app / file).write_text("#include <hawser/config.hpp>\n")  # it refuses an earlier standard
        (self.app / "plain.cpp").write_text("#include <hawser/config.hpp>\n")
        library = f"add_library(kernels OBJECT {file})\ntarget_link_libraries(kernels hawser::{target})\n"
        plain = "add_library(plain OBJECT plain.cpp)\ntarget_link_libraries(plain hawser::hawser)\n"
        (self.app / "below").mkdir()
        (self.app / "below/CMakeLists.txt").write_text(f"enable_language({language})\n" + library.replace(file, f"../{file}"))
        for languages, rest in {
            language: library,
            "CXX": f"{plain}enable_language({language})\n{library}",
            "C CXX": f"add_subdirectory(below)\n{plain}",
        }.items():
            with self.subTest(languages=languages):
                start = f"cmake_minimum_required(VERSION 3.21)\nproject(app {languages})\n{self.get_hawser(target)}\n"
                self.configure_with_cmake(start + rest, *options)
                run("cmake", "--build", "build", "-j1", cwd=self.app)

    @needs_nvcc
    def test_cuda_files_get_cxx20(self):
        self.expect_cxx20("CUDA", "kernels.cu", "cuda", "-DCMAKE_CUDA_ARCHITECTURES=90")

    @needs_rocm
    def test_hip_files_get_cxx20(self):
        # CMake 3.25 does not look where Debian keeps this package, so it gets a root that points there.
        [package] = pathlib.Path("/usr/lib").glob("*/cmake/hip-lang/hip-lang-config.cmake")
        pointer = self.app / "rocm/lib/cmake/hip-lang" / package.name
        pointer.parent.mkdir(parents=True)
        pointer.write_text(f'set(amd_comgr_DIR "{package.parents[1]}/amd_comgr")\ninclude("{package}")\n')
        options = {"COMPILER": "clang++-19", "COMPILER_ROCM_ROOT": self.app / "rocm", "ARCHITECTURES": "gfx90a"}
        options["FLAGS"] = "--rocm-path=/usr -nogpulib -nogpuinc"
        self.expect_cxx20("HIP", "kernels.hip", "hip", *(f"-DCMAKE_HIP_{name}={value}" for name, value in options.items()))


class Installed(Project, Languages):
    def get_hawser(self, component):
        return f"find_package(hawser 2.0 REQUIRED COMPONENTS {component})"

    def test_pkg_config(self):
        flags = pkg_config("--cflags", "--libs", "hawser")
        self.assertEqual([flag for flag in flags if flag.startswith("-l")], [])
        for each in installed().glob("share/pkgconfig/*.pc"):
            self.assertNotIn("-isystem", each.read_text())
        for name in "first_screen", "edges":
            run(*CXX, "-std=c++20", f"{name}.cpp", *flags, "-o", name, cwd=self.app)
        self.expect_the_program(self.app)
        video = b"YUV4MPEG2 W3 H2 F1:1 Cmono\nFRAME\n" + bytes([0, 0, 10] * 2)
        self.assertEqual(run(self.app / "edges", "-", "-", stdin=video)[-6:], bytes([0, 40, 40] * 2))

    def test_cmake_after_the_installation_has_moved(self):
        self.configure_with_cmake(CMAKE_PROJECT, prefix=shutil.copytree(installed(), WORK / "moved"))
        self.assertNotRegex((self.app / "build/build.ninja").read_text(), "installed/include|hsa-runtime|amdhip|cudart")
        run("cmake", "--build", "build", "-j1", cwd=self.app)
        self.expect_the_program(self.app / "build")

    def test_cmake_refuses_a_later_version_and_an_unknown_component(self):
        for request, reason in ("99", "compatible"), ("COMPONENTS nonesuch", "'nonesuch' is unknown"):
            with self.assertRaisesRegex(AssertionError, reason):
                self.configure_with_cmake(CMAKE_PROJECT.replace("1.0", request))

    @needs_rocm
    def test_each_backend_has_its_own_dependency(self):
        for name, library in ("hsa", "hsa-runtime64"), ("hip", "amdhip64"):
            self.assertIn(f"-l{library}", pkg_config("--libs", f"hawser-{name}"))
            self.configure_with_cmake(CMAKE_PROJECT.replace("1.0", f"COMPONENTS {name} dpu").replace("::hawser", f"::{name}"))
            rules = (self.app / "build/build.ninja").read_text()
            self.assertEqual(set(re.findall("lib(hsa-runtime64|amdhip64)", rules)), {library})
            for flags in rules, pkg_config("--cflags", f"hawser-{name}"):
                self.assertEqual("-D__HIP_PLATFORM_AMD__" in flags, name == "hip")

    def build_example(self, name, *options):
        run("cmake", "-GNinja", "-S", ROOT / "examples/cmake" / name, "-Bbuild", f"-DCMAKE_PREFIX_PATH={installed()}", *options, cwd=self.app)
        run("cmake", "--build", "build", cwd=self.app)
        return self.app / "build/squares"

    @needs_nvcc
    def test_the_example_project_for_cuda_has_a_kernel(self):
        self.assertIn(b".nv_fatbin", self.build_example("cuda", "-DCMAKE_CUDA_ARCHITECTURES=90").read_bytes())

    @needs_rocm
    def test_the_example_project_for_hip_runs(self):
        program = self.build_example("hip", "-DCMAKE_CXX_COMPILER=hipcc")
        self.assertIn(b"12 squared is 144", run(ROOT / "tests/rigs/rocm/run", program))

    def test_the_macros_have_the_packages_version(self):
        source = b"#include <hawser/config.hpp>\nHAWSER_VERSION_MAJOR HAWSER_VERSION_MINOR HAWSER_VERSION_PATCH"
        macros = run(*CXX, "-std=c++20", *pkg_config("--cflags", "hawser"), "-E", "-P", "-xc++", "-", stdin=source)
        self.assertEqual(".".join(macros.decode().split()[-3:]), VERSION)
        self.assertEqual(pkg_config("--modversion", "hawser"), [VERSION])


class Fetched(Project, Languages):
    def get_hawser(self, component=None):
        return FETCH.format(repository())

    def test_it_needs_no_meson(self):
        broken = self.app / "bin/meson"
        broken.parent.mkdir()
        broken.write_text("#!/bin/sh\nexit 1\n")
        broken.chmod(0o755)
        path = f"{broken.parent}:{os.environ['PATH']}"
        self.configure_with_cmake(CMAKE_PROJECT.replace(FIND, self.get_hawser()), PATH=path)
        self.assertNotRegex((self.app / "build/build.ninja").read_text(), "installed/include|hsa-runtime|amdhip|cudart")
        run("cmake", "--build", "build", "-j1", cwd=self.app, PATH=path)
        self.expect_the_program(self.app / "build")

    def test_it_gives_the_targets_of_find_package(self):
        """A program for each target that exists gets the same flags and libraries both ways."""
        programs = f"""foreach(name hawser {COMPONENTS})
  if(TARGET hawser::${{name}})
    add_executable(with_${{name}} first_screen.cpp)
    target_link_libraries(with_${{name}} hawser::${{name}})
  endif()
endforeach()
"""
        commands = []
        for way in f"find_package(hawser REQUIRED OPTIONAL_COMPONENTS {COMPONENTS})", self.get_hawser():
            self.configure_with_cmake(f"cmake_minimum_required(VERSION 3.17)\nproject(app CXX)\n{way}\n{programs}")
            text = run("ninja", "-C", "build", "-t", "commands", cwd=self.app).decode()
            commands.append(text.replace(str(installed()), "ROOT").replace(f"{self.app}/build/_deps/hawser-src", "ROOT"))
        self.assertIn("with_checked", commands[0])
        self.assertEqual(*commands)


class Wrapped(Project):
    def test_a_git_url(self):
        self.expect_meson_to_build(f"[wrap-git]\nurl = file://{repository()}\nrevision = HEAD\n")

    def test_the_archive_from_meson_dist(self):
        run("meson", "dist", "--no-tests", "-C", "build", cwd=repository())
        archive = repository() / f"build/meson-dist/hawser-{VERSION}.tar.xz"
        (self.app / "subprojects/packagefiles").mkdir(parents=True)
        shutil.copy(archive, self.app / "subprojects/packagefiles")
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        self.expect_meson_to_build(f"[wrap-file]\ndirectory = hawser-{VERSION}\nsource_filename = {archive.name}\nsource_hash = {digest}\n")


if __name__ == "__main__":
    with scratch:
        unittest.main()
