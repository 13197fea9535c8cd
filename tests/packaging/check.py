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
PROGRAMS = ["first_screen", "edges"]
scratch = tempfile.TemporaryDirectory(prefix="hawser ")
WORK = pathlib.Path(scratch.name)

MESON_PROJECT = """project('app', 'cpp', default_options: ['cpp_std=c++20', 'buildtype=plain'])
hawser = dependency('hawser', version: '>=1')
executable('first_screen', 'first_screen.cpp', dependencies: hawser)
executable('edges', 'edges.cpp', dependencies: [hawser, dependency('hawser-host')])
"""

CMAKE_PROJECT = """cmake_minimum_required(VERSION 3.17)
project(app CXX)
find_package(hawser 1.0 REQUIRED)
foreach(name first_screen edges)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} hawser::hawser)
endforeach()
"""


def run(*command, cwd=WORK, stdin=b"", **variables):
    result = subprocess.run(command, cwd=cwd, input=stdin, capture_output=True, env={**os.environ, **variables})
    assert result.returncode == 0, f"{command}\n{result.stdout.decode(errors='replace')}{result.stderr.decode()}"
    return result.stdout


@functools.cache
def repository():
    """The working tree as one commit, so that what is not committed yet is tested too."""
    clone = WORK / "hawser"
    shutil.copytree(ROOT, clone, ignore=lambda folder, names: {".git", "build"} if folder == str(ROOT) else {})
    run("git", "init", "-q", cwd=clone)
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

    def expect_programs(self, folder):
        run(folder / "first_screen")
        video = b"YUV4MPEG2 W3 H2 F1:1 Cmono\nFRAME\n" + bytes([0, 0, 10] * 2)
        self.assertEqual(run(folder / "edges", "-", "-", stdin=video)[-6:], bytes([0, 40, 40] * 2))

    def expect_meson_to_build(self, wrap):
        (self.app / "meson.build").write_text(MESON_PROJECT)
        (self.app / "subprojects").mkdir(exist_ok=True)
        (self.app / "subprojects/hawser.wrap").write_text(wrap + "[provide]\ndependency_names = hawser, hawser-host\n")
        run("meson", "setup", "--wrap-mode=forcefallback", "build", cwd=self.app)
        run("meson", "compile", "-j1", "-C", "build", cwd=self.app)
        self.expect_programs(self.app / "build")
        self.assertEqual(list(self.app.glob("build/subprojects/**/*.o")), [])

    def configure_with_cmake(self, project, prefix=None):
        (self.app / "CMakeLists.txt").write_text(project)
        shutil.rmtree(self.app / "build", ignore_errors=True)
        return run("cmake", "-GNinja", "-Bbuild", f"-DCMAKE_PREFIX_PATH={prefix or installed()}", cwd=self.app)


class Installed(Project):
    def test_pkg_config(self):
        flags = pkg_config("--cflags", "--libs", "hawser")
        self.assertEqual([flag for flag in flags if flag.startswith("-l")], [])
        for each in installed().glob("share/pkgconfig/*.pc"):
            self.assertNotIn("-isystem", each.read_text())
        for name in PROGRAMS:
            run(*CXX, "-std=c++20", f"{name}.cpp", *flags, "-o", name, cwd=self.app)
        self.expect_programs(self.app)

    def test_cmake_after_the_installation_has_moved(self):
        self.configure_with_cmake(CMAKE_PROJECT, shutil.copytree(installed(), WORK / "moved"))
        self.assertNotRegex((self.app / "build/build.ninja").read_text(), "installed/include|hsa-runtime|amdhip|cudart")
        run("cmake", "--build", "build", "-j1", cwd=self.app)
        self.expect_programs(self.app / "build")

    def test_cmake_refuses_a_later_version_and_an_unknown_component(self):
        for request, reason in ("99", "compatible"), ("COMPONENTS nonesuch", "'nonesuch' is unknown"):
            with self.assertRaisesRegex(AssertionError, reason):
                self.configure_with_cmake(CMAKE_PROJECT.replace("1.0", request))

    @unittest.skipUnless("HAWSER_TEST_KERNELS" in os.environ, "it needs ROCm")
    def test_each_backend_has_its_own_dependency(self):
        for name, library in ("hsa", "hsa-runtime64"), ("hip", "amdhip64"):
            self.assertIn(f"-l{library}", pkg_config("--libs", f"hawser-{name}"))
            self.configure_with_cmake(CMAKE_PROJECT.replace("1.0", f"COMPONENTS {name} dpu").replace("::hawser", f"::{name}"))
            self.assertEqual(set(re.findall("lib(hsa-runtime64|amdhip64)", (self.app / "build/build.ninja").read_text())), {library})

    def test_the_macros_have_the_packages_version(self):
        source = b"#include <hawser/config.hpp>\nHAWSER_VERSION_MAJOR HAWSER_VERSION_MINOR HAWSER_VERSION_PATCH"
        macros = run(*CXX, "-std=c++20", *pkg_config("--cflags", "hawser"), "-E", "-P", "-xc++", "-", stdin=source)
        self.assertEqual(".".join(macros.decode().split()[-3:]), VERSION)
        self.assertEqual(pkg_config("--modversion", "hawser"), [VERSION])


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
