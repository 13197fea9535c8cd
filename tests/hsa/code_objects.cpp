#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <random>
#include <span>
#include <string>
#include <string_view>

#include "hsa/fixture.hpp"

namespace {

using hawser::hsa::code_object;
using image = std::vector<std::byte>;

image bytes_of(const char* build) {
  return hawser::detail::read_file("test", code_path(build), errc::invalid_argument);
}

/// With every `from` replaced by a text of the same length.
image replaced(image bytes, std::string_view from, std::string_view to) {
  const std::span text{reinterpret_cast<char*>(bytes.data()), bytes.size()};
  const auto find = [&] { return std::ranges::search(text, from).begin(); };
  REQUIRE(find() != text.end());
  while (find() != text.end()) std::ranges::copy(to, find());
  return bytes;
}

image patched(image bytes, std::size_t offset, int value) {
  bytes.at(offset) = static_cast<std::byte>(value);
  return bytes;
}

}  // namespace

TEST_SUITE_BEGIN("hsa code objects");

TEST_CASE_FIXTURE(with_gpu, "a code object loads from a file or from bytes, plain or bundled") {
  int next = 0;
  for (const char* build : {"bundle", "version4", "version5"}) {
    for (const code_object& loaded : {code_object{dev, code_path(build)}, code_object{dev, bytes_of(build)}}) {
      CHECK(loaded.native().handle != 0);
      CHECK(std::ranges::count(loaded.kernel_names(), "_Z11read_globalPi") == 1);
      q.launch(grid{1, 1}, loaded.kernel("append"), inout(list), next++);
    }
  }
  q.finish();
  CHECK(appended() == counting(6));
}

TEST_CASE_FIXTURE(with_gpu, "a missing kernel is named beside those that there are") {
  const outcome result = THROWN_BY(code.kernel("apend"));
  refused(result, errc::invalid_argument, "bundle.co' has no kernel 'apend'; it has 10: ");
  CHECK(result.mentions(" append,"));
}

TEST_CASE_FIXTURE(with_device, "code for another architecture says which, and what to build") {
  const auto wrong = [this](const image& bytes, const char* offered) {
    const outcome result = THROWN_BY(code_object{dev, bytes});
    refused(result, errc::bad_code_object, offered);
    CHECK(result.mentions("wrong architecture"));
    CHECK(result.mentions("--offload-arch=gfx"));
  };
  wrong(bytes_of("foreign"), "it has code for gfx700, gfx701, and GPU 0 is gfx");
  wrong(replaced(bytes_of("version4"), "amdhsa--gfx", "amdhsa-gfx_"), "it has code for gfx_");
}

TEST_CASE("a target's features must agree where the code names them") {
  using hawser::detail::hsa::runs_on;
  const char* const chip = "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-";
  CHECK(runs_on("hipv4-amdgcn-amd-amdhsa--gfx90a", chip));
  CHECK(runs_on("hip-amdgcn-amd-amdhsa-gfx90a:xnack-", chip));
  CHECK(!runs_on("hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+", chip));
  CHECK(!runs_on("hipv4-amdgcn-amd-amdhsa--gfx90", chip));
  CHECK(!runs_on("hipv4-amdgcn-amd-amdhsa--", chip));
}

TEST_CASE_FIXTURE(with_device, "a file that is no usable code object says what it is") {
  const auto bad = [this](const auto& source, const char* reason) {
    refused(THROWN_BY(code_object{dev, source}), errc::bad_code_object, reason);
  };
  const image plain = bytes_of("version4");
  bad(code_path("nonesuch"), "No such file");
  bad("/", "not a regular file");
  bad("/proc/self/exe", "not for an AMD GPU");
  bad(image{}, "neither an ELF file nor a bundle");
  bad(replaced(bytes_of("bundle"), "__CLANG_OFF", "CCOBANG_OFF"), "compressed");
  bad(patched(plain, offsetof(Elf64_Ehdr, e_type), ET_REL), "not been linked");
  bad(patched(plain, EI_ABIVERSION, 1), "version 3");
  bad(patched(plain, EI_ABIVERSION, 90), "version 92 is too new");
  bad(replaced(plain, "amdhsa.kernels\x9A", "amdhsa.kernels\x05"), "wrong type");
  bad(replaced(plain,
               "\xA9"
               "append.kd",
               "\xA9"
               "absent.kd"),
      "a kernel 'append' that it lacks");
}

TEST_CASE_FIXTURE(with_device, "a kernel with an argument that cannot be filled in is refused alone") {
  const code_object loaded{dev, replaced(bytes_of("version4"), "by_value", "an_image")};
  refused(THROWN_BY(loaded.kernel("append")), errc::not_supported, "'an_image'");
  CHECK(loaded.kernel("reverse").name() == "reverse");
}

TEST_CASE_FIXTURE(with_device, "a file that is cut short is damaged") {
  for (const char* build : {"bundle", "version5"}) {
    const image whole = bytes_of(build);
    for (std::size_t size = 24; size + 64 < whole.size(); size += 1 + (size / 50)) {
      const outcome result = THROWN_BY(code_object{dev, std::span{whole}.first(size)});
      REQUIRE(result == errc::bad_code_object);
      REQUIRE_MESSAGE(result.mentions("is damaged"), result.message);
    }
  }
}

TEST_CASE_FIXTURE(with_device, "a file with a byte changed loads or is refused, and never crashes the runtime") {
  const image whole = bytes_of("version5");
  std::mt19937 random{3};
  int refusals = 0;
  for (int round = 0; round < 1500; ++round) {
    // The tables lie at the two ends.
    const std::size_t depth = random() % (round % 3 == 0 ? whole.size() : 1500);
    const std::size_t offset = round % 2 == 0 ? depth : whole.size() - 1 - depth;
    const outcome result = THROWN_BY(code_object{dev, patched(whole, offset, static_cast<int>(random() % 256))});
    refusals += result.code ? 1 : 0;
    REQUIRE((result == "nothing was thrown" || result == errc::bad_code_object || result == errc::out_of_resources));
  }
  CHECK(refusals > 100);
}

TEST_SUITE_END();
