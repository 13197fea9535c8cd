"""Tests that need a compiler. Usage: CXX='c++' check.py [unittest's arguments]"""

import os
import pathlib
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
import unittest
import unittest.mock

HERE = pathlib.Path(__file__).resolve().parent
ROOT = HERE.parent.parent


def compile_cpp(*arguments, cwd=None, compiler=None, text=None):
    command = list(compiler or shlex.split(os.environ.get("CXX", "c++")))
    command += ["-std=c++20", f"-I{ROOT}/include", f"-I{ROOT}/tests", f"-I{ROOT}/examples/skeleton", *arguments]
    return subprocess.run(command, cwd=cwd, input=text, capture_output=True, text=True, env={**os.environ, "LC_ALL": "C"})


def compile_text(text, *arguments, **options):
    return compile_cpp("-x", "c++", "-", *arguments, text=text, **options)


class Misuse(unittest.TestCase):
    source = HERE / "misuse.cpp"

    @classmethod
    def setUpClass(cls):
        folder = tempfile.TemporaryDirectory()
        cls.addClassCleanup(folder.cleanup)
        cls.header = shutil.copy(HERE / "misuse.hpp", folder.name)
        compile_cpp("-x", "c++-header", cls.header, "-o", f"{cls.header}.gch").check_returncode()

    def compile_case(self, number):
        return compile_cpp("-fsyntax-only", "-include", self.header, f"-DCASE={number}", self.source)

    def test_compiles_without_a_mistake(self):
        result = self.compile_case(0)
        self.assertEqual(result.returncode, 0, result.stderr)

    def test_each_mistake_fails_for_its_reason(self):
        text = self.source.read_text()
        cases = re.findall(r"CASE == (\d+) +// (fails with|explained by): (.*)", text)
        self.assertEqual(len(cases), text.count("CASE =="))
        for number, how, reason in cases:
            with self.subTest(case=number):
                result = self.compile_case(number)
                self.assertNotEqual(result.returncode, 0)
                self.assertRegex(result.stderr, reason)
                if how == "explained by":
                    self.assertEqual(result.stderr.count("error:"), 1, result.stderr)
                    message = [line for line in result.stderr.splitlines() if not re.match("(In file included| +) from ", line)]
                    self.assertLessEqual(len(message), 13, result.stderr)

    def test_an_unknown_backend_is_explained(self):
        result = compile_cpp("-fsyntax-only", "-DHAWSER_BACKEND=nonesuch", self.source)
        self.assertIn("HAWSER_BACKEND=NAME needs a header", result.stderr)

    @unittest.skipUnless("HAWSER_TEST_KERNELS" in os.environ, "it needs HIP")
    def test_a_functor_for_a_gpu_asks_for_its_compiler(self):
        result = compile_cpp("-fsyntax-only", "-DHAWSER_BACKEND=hip", ROOT / "examples/first_kernel.cpp")
        self.assertIn("needs hipcc, clang++ -x hip or nvcc", result.stderr)

    def test_an_old_standard_is_explained(self):
        result = compile_cpp("-E", "-std=c++17", self.source)
        self.assertIn("Hawser needs C++20", result.stderr)

    def test_a_build_without_exceptions_is_explained_once(self):
        result = compile_cpp("-fsyntax-only", "-fno-exceptions", self.source)
        errors = [line for line in result.stderr.splitlines() if "error: " in line]
        self.assertEqual(len(errors), 1, result.stderr)
        self.assertIn("without -fno-exceptions", errors[0])

    def test_a_shareable_signal_asks_for_its_header(self):
        code = "#include <hawser/core.hpp>\nhawser::signal s{hawser::device<hawser::host_backend>{}, hawser::shareable};"
        self.assertIn("needs #include <hawser/ipc.hpp>", compile_text(code, "-fsyntax-only").stderr)


class Codegen(unittest.TestCase):
    @unittest.skipUnless(platform.machine() == "x86_64", "it reads x86 assembly")
    def test_a_launch_vectorises_at_O2(self):
        assembly = compile_cpp("-O2", "-S", "-o-", HERE / "vectorized.cpp").stdout
        self.assertTrue(re.search(r"\tmulps", assembly), "no SSE loop")
        self.assertTrue(re.search(r"vmulps.*ymm", assembly), "no AVX2 loop")


FIRST_PROGRAM = re.search(r"```cpp\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
WITHOUT_A_VENDOR = "hawser aql monitor pin backend/checked backend/dma_heap backend/dpu backend/u_dma_buf interop/pmr monitor/perf_source"


def includes(names):
    return "".join(f"#include <hawser/{name}.hpp>\n" for name in names.split())


class Builds(unittest.TestCase):
    def assert_compiles(self, text, *arguments, **options):
        result = compile_text(text, "-Wall", "-Wextra", "-Werror", *arguments, **options)
        self.assertEqual(result.returncode, 0, result.stderr)

    def assert_runs(self, text, *arguments, emulator=(), **options):
        with tempfile.TemporaryDirectory() as folder:
            self.assert_compiles(text, "-o", f"{folder}/app", *arguments, **options)
            subprocess.run([*emulator, f"{folder}/app"], check=True, timeout=60)


class Neighbours(Builds):
    """Programs in which Hawser meets other code."""

    @unittest.skipUnless(platform.machine() == "x86_64", "it is about AVX")
    def test_a_kernel_passes_a_wide_vector_to_another_file(self):
        with tempfile.TemporaryDirectory() as folder:
            vector = "struct quad { double lanes __attribute__((vector_size(32))); }; double total(quad each)"
            self.assert_compiles(vector + "{ return each.lanes[0] + each.lanes[3]; }", "-O2", "-Wno-psabi", "-c", "-o", f"{folder}/total.o")
            self.assert_runs(vector + """;
                #include <hawser/core.hpp>
                int main() {
                  hawser::device<hawser::host_backend> dev;
                  auto b = hawser::allocate<double>(dev, 100, hawser::cached);
                  const auto kernel = [](std::size_t i, double* to) { to[i] = total(quad{{double(i), 0, 0, 2}}); };
                  hawser::queue{dev}.launch(hawser::range{100}, kernel, out(b));
                  return b.read()[10] == 12 ? 0 : 1;
                }""", "-O2", "-Wno-psabi", "-x", "none", f"{folder}/total.o")

    def test_openmp_binds_the_main_thread(self):
        with unittest.mock.patch.dict(os.environ, OMP_PROC_BIND="true"):
            self.assert_runs("""
                #include <omp.h>
                #include <hawser/os/cpu_mask.hpp>
                int main() { return int(hawser::detail::cpu_mask::of_process().count()) == omp_get_max_threads() ? 0 : 1; }
                """, "-fopenmp", compiler=["g++"])

    def test_the_constructor_of_a_plug_in_waits_for_a_monitored_queue(self):
        with tempfile.TemporaryDirectory() as folder:
            self.assert_compiles("""
                #include <hawser/core.hpp>
                #include <hawser/monitor.hpp>
                int threads = [] {
                  hawser::device<hawser::host_backend> dev;
                  hawser::monitor m;
                  m.watch(dev);
                  hawser::queue{dev}.call([&] { (void)hawser::allocate<int>(dev, 1, hawser::cached), m.region("a").close(); });
                  return int(m.report("a").threads);
                }();""", "-shared", "-fPIC", "-o", f"{folder}/plug.so")
            self.assert_runs(f"""
                #include <dlfcn.h>
                int main() {{ return *(int*)dlsym(dlopen("{folder}/plug.so", RTLD_NOW), "threads") == 1 ? 0 : 1; }}""")

    def test_unloading_a_plug_in_leaves_nothing_on_the_heap(self):
        with tempfile.TemporaryDirectory() as folder:
            unloadable = [] if "clang" in os.environ.get("CXX", "") else ["-fno-gnu-unique"]
            self.assert_compiles("""
                #include <hawser/core.hpp>
                extern "C" int run() {
                  hawser::device<hawser::host_backend> dev;
                  auto b = hawser::allocate<int>(dev, 1, hawser::cached);
                  hawser::queue{dev}.fill(b, 2);
                  return b.read()[0];
                }""", "-shared", "-fPIC", *unloadable, "-o", f"{folder}/plug.so")
            self.assert_runs(f"""
                #include <dlfcn.h>
                #include <atomic>
                #include <cstdlib>
                #include <new>
                std::atomic<int> blocks;
                void* operator new(std::size_t size, std::align_val_t to) {{ return ++blocks, aligned_alloc(std::size_t(to), size); }}
                void operator delete(void* block, std::align_val_t) noexcept {{ --blocks, free(block); }}
                int main() {{
                  void* plug = dlopen("{folder}/plug.so", RTLD_NOW);
                  if (((int (*)())dlsym(plug, "run"))() != 2 || blocks == 0) return 1;
                  dlclose(plug);
                  return blocks == 0 ? 0 : 2;
                }}""", "-rdynamic", "-Wl,--no-as-needed")  # a plug-in that loads libstdc++ is never unloaded


class Portability(Builds):
    def test_gcc_11(self):
        self.assert_runs(includes(WITHOUT_A_VENDOR) + FIRST_PROGRAM, compiler=["g++-11"])

    def test_armv6(self):
        compiler = ["arm-linux-gnueabihf-g++", "-march=armv6", "-marm", "-mfpu=vfp", "-Wno-psabi"]
        self.assert_runs(includes("hawser") + FIRST_PROGRAM, "-static", "-latomic", compiler=compiler, emulator=["qemu-arm"])

    def test_after_common_headers(self):
        headers = "complex.h termios.h X11/Xlib.h X11/Xutil.h sys/param.h sys/sysmacros.h sys/mount.h syslog.h elf.h"
        text = "".join(f"#include <{name}>\n" for name in headers.split())
        qt = ["-Dslots=", "-Dsignals=public", "-Demit=", "-Dforeach=Q_FOREACH", "-Dforever=for(;;)"]
        names = WITHOUT_A_VENDOR
        if "HAWSER_TEST_KERNELS" in os.environ:
            names += " backend/hip backend/hsa backend/hsa_tracer interop/dlpack"
        self.assert_compiles(text + includes(names) + FIRST_PROGRAM, "-fsyntax-only", "-std=gnu++20", *qt)

    def test_no_macro_leaks(self):
        names = WITHOUT_A_VENDOR + (" backend/hip backend/hsa" if "HAWSER_TEST_KERNELS" in os.environ else "")
        ours, file = set(), ""
        for line in compile_text(includes(names), "-E", "-dD").stdout.splitlines():
            if marker := re.match(r'# \d+ "(.*)"', line):
                file = marker[1]
            elif (defined := re.match(r"#define (\w+)", line)) and ("/include/hawser/" in file or "sysmacros" in file):
                ours.add(defined[1])
            elif line.startswith("#undef "):
                ours.discard(line.split()[1])
        self.assertIn("HAWSER_FN", ours)
        self.assertEqual([name for name in ours if not name.startswith("HAWSER_") or "DETAIL" in name], [])

    def test_the_core_leaves_out_what_it_says(self):
        files = compile_text(includes("core"), "-MM").stdout
        self.assertIn("hawser/queue/queue.hpp", files)
        self.assertEqual(re.findall(r"hawser/(?:ipc|aql|pool|proxy|pin|monitor)\S*", files), [])

    def test_the_other_topics_add_to_the_core(self):
        main = """int main() {
          hawser::device<hawser::default_backend> dev;
          hawser::aql::ring ring{dev};
          return hawser::attach_signal(dev, share(hawser::signal{dev, hawser::shareable})).value() != 0;
        }"""
        self.assert_runs(includes("core aql ipc") + main)


@unittest.skipUnless("HAWSER_TEST_ZIG" in os.environ, "it needs zig, whose C++ compiler comes with musl")
class Musl(Builds):
    def test_the_first_program_and_a_view_as_an_mdspan(self):
        with tempfile.TemporaryDirectory() as folder:
            os.symlink("/usr/include/boost", f"{folder}/boost")  # without glibc's headers beside it
            compiler = [os.environ["HAWSER_TEST_ZIG"], "c++", "-target", f"{platform.machine()}-linux-musl", "-isystem", folder]
            self.assert_compiles(includes("memory/strided") + """
                constexpr int cells[]{0, 1, 2, 3, 4, 5, 6, 7};
                using standard = std::mdspan<const int, std::dextents<std::size_t, 2>, std::layout_stride>;
                constexpr standard converted = hawser::strided<const int, 2>{cells, 3, 2, 4};
                static_assert(converted[2, 1] == 6 && converted.extent(0) == 3 && converted.extent(1) == 2);
                """, "-std=c++23", "-Wno-nullability-completeness", "-c", "-o", f"{folder}/mdspan.o", compiler=compiler)
            program = includes(WITHOUT_A_VENDOR) + FIRST_PROGRAM, "-Wno-nullability-completeness"
            if os.environ.get("HAWSER_TEST_FULL") == "true":  # to link, zig first builds its C++ library, which takes minutes
                libgcc = subprocess.check_output(["g++", "-print-libgcc-file-name"], text=True).strip()  # for __cpu_model
                self.assert_runs(*program, "-x", "none", libgcc, compiler=compiler)
            else:
                self.assert_compiles(*program, "-c", "-o", f"{folder}/app.o", compiler=compiler)


def programs_in_docs(for_guest):
    pages = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    blocks = [(page, code) for page in pages for code in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.S)]
    chosen = [(page, code) for page, code in blocks if bool(re.search("backend/(dpu|dma_heap|u_dma_buf)", code)) == for_guest]
    assert chosen
    return chosen


class GuestDocs(unittest.TestCase):
    def test_every_program_for_a_board_runs_in_the_guest(self):
        for page, code in programs_in_docs(for_guest=True):
            with self.subTest(page=page.name), tempfile.TemporaryDirectory() as folder:
                pathlib.Path(folder, "doc.cpp").write_text(code)
                result = compile_cpp("-Wall", "-Wextra", "-Werror", "-static", "doc.cpp", "-o", "doc", cwd=folder)
                self.assertEqual(result.returncode, 0, result.stderr)
                subprocess.run([ROOT / "tests/rigs/guest/run", "doc"], cwd=folder, check=True)


class Docs(unittest.TestCase):
    def test_every_program_in_the_docs_builds_and_runs(self):
        for page, code in programs_in_docs(for_guest=False):
            with self.subTest(page=page.name), tempfile.TemporaryDirectory() as folder:
                pathlib.Path(folder, "doc.cpp").write_text(code)
                rig, flags = f"-I{ROOT}/tests/rigs/rocm", []
                command = [f"{folder}/doc"]
                if "backend/hsa.hpp" in code:
                    if "HAWSER_TEST_KERNELS" not in os.environ:
                        self.skipTest("it needs hsa-runtime64 and hipcc")
                    shutil.copy(pathlib.Path(os.environ["HAWSER_TEST_KERNELS"], "bundle.co"), f"{folder}/scale.co")
                    flags += ["-lhsa-runtime64"]
                    command.insert(0, ROOT / "tests/rigs/rocm/run")
                if "backend/hip.hpp" in code:
                    if "HAWSER_TEST_KERNELS" not in os.environ:
                        self.skipTest("it needs hsa-runtime64 and hipcc")
                    flags += ["-lamdhip64"]
                    command.insert(0, ROOT / "tests/rigs/rocm/run")
                # Apart from the link, so that ccache can keep it.
                result = compile_cpp("-Wall", "-Wextra", "-Werror", rig, "-c", "doc.cpp", cwd=folder)
                self.assertEqual(result.returncode, 0, result.stderr)
                result = compile_cpp("doc.o", rig, *flags, "-o", "doc", cwd=folder)
                self.assertEqual(result.returncode, 0, result.stderr)
                printed = subprocess.run(command, cwd=folder, check=True, timeout=300, capture_output=True, text=True).stdout
                if promise := re.search(re.escape(code) + r"```\s+It prints (.*?)\. ", page.read_text()):
                    self.assertEqual(printed.split(), re.findall("`(.*?)`", promise[1]))

    def test_every_link_leads_somewhere(self):
        for page in ROOT / "README.md", *ROOT.glob("docs/*.md"):
            prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.S)
            for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
                with self.subTest(page=page.name, path=path, anchor=anchor):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        titles = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                        self.assertIn(anchor, [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in titles])

    def test_the_tutorials_report_is_the_real_one(self):
        code, report = re.search(r"## Finding a bug.*?```cpp\n(.*?)```.*?```text\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.S).groups()
        with tempfile.TemporaryDirectory() as folder:
            pathlib.Path(folder, "app.cpp").write_text(code)
            for arguments in ["-DHAWSER_BACKEND=checked", "-c", "app.cpp"], ["app.o", "-o", "app"]:
                result = compile_cpp(*arguments, cwd=folder)
                self.assertEqual(result.returncode, 0, result.stderr)
            self.assertEqual(subprocess.run([f"{folder}/app"], capture_output=True, text=True).stderr, report)


if __name__ == "__main__":
    unittest.main()
