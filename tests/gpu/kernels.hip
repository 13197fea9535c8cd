#include <cstdint>
#include <functional>

#include "gpu/device_gate.hpp"

#ifdef __HIP__
#include <hip/hip_bfloat16.h>
#include <hip/hip_fp16.h>
using brain_float = hip_bfloat16;
#else
#include <cuda_bf16.h>
#include <cuda_fp16.h>
using brain_float = __nv_bfloat16;
#endif
#if __has_include(<dlpack/dlpack.h>)
#include <hawser/interop/dlpack.hpp>
#endif

// NOLINTBEGIN(misc-use-internal-linkage, readability-static-accessed-through-instance)
extern "C" __global__ void do_nothing() {}

extern "C" __global__ void describe_launch(std::int8_t small, double large, int* out) {
  const unsigned shape[]{gridDim.x, blockDim.x, gridDim.y, blockDim.y, gridDim.z, blockDim.z};
  for (const unsigned each : shape) *out++ = static_cast<int>(each);
  *out++ = small;  // NOLINT(bugprone-signed-char-misuse, cert-str34-c)
  *out = static_cast<int>(large);
}

extern "C" __global__ void use_shared(int* out, unsigned last) {
  __shared__ volatile int fixed[256];
  extern __shared__ int dynamic[];  // NOLINT(readability-redundant-declaration)
  fixed[last % 256] = 3;
  static_cast<volatile int*>(dynamic)[last] = 4;
  *out = fixed[last % 256] + static_cast<volatile int*>(dynamic)[last];
}
// NOLINTEND(misc-use-internal-linkage, readability-static-accessed-through-instance)

namespace {

struct weight {
  HAWSER_FN int operator()(std::size_t i) const { return static_cast<int>(i % 7); }
  HAWSER_FN int operator()(std::size_t x, std::size_t y, std::size_t z) const {
    return static_cast<int>(x + (10 * y) + (100 * z));
  }
};

/// A run of indices, which joins only with the one that follows it. It is too large for a block of 256 threads.
struct run_of {
  std::size_t begin;
  std::size_t end;
  char padding[200];
};

struct join_runs {
  HAWSER_FN run_of operator()(std::size_t i) const { return {i + 1, i + 2, {}}; }
  HAWSER_FN run_of operator()(const run_of& a, const run_of& b) const {
    return {a.begin, a.end == b.begin ? b.end : 0, {}};
  }
};

}  // namespace

TEST_SUITE_BEGIN("gpu kernels");

TEST_CASE_FIXTURE(with_queue, "a __global__ function gets its grid, and arguments of its parameters' types") {
  const auto b = holding(dev, ints(9, -1), device_local);
  q.launch(grid{{2, 3, 4}, {5, 6, 7}, 128}, describe_launch, -8, 9, out(b.slice(1, 8)));
  q.launch(grid{0, 64}, describe_launch, 0, 0, out(b));
  q.launch(grid{1, 1}, do_nothing).wait();
  CHECK(contents(b) == ints{-1, 2, 5, 3, 6, 4, 7, -8, 9});

  const gate held{q};
  q.launch(grid{dim3{7}, dim3{1, 2}}, describe_launch, 1, 2.5F, b.native());
  held.open();
  q.finish();
  CHECK(contents(b) == ints{7, 1, 1, 2, 1, 1, 1, 2, 9});
}

TEST_CASE_FIXTURE(with_queue, "a grid beyond the device's limits is refused, and the queue goes on") {
  CHECK(THROWN_BY(q.launch(grid{1, 2048}, do_nothing)).mentions("2048 threads in a block along x"));
  CHECK(THROWN_BY(q.launch(grid{1, {64, 64}}, do_nothing)).mentions("4096 threads in a block"));
  CHECK(THROWN_BY(q.launch(grid{UINT32_MAX, 1}, do_nothing)).mentions("4294967295 blocks along x"));
  CHECK(THROWN_BY(q.launch(grid{1, 1, 1 << 20}, do_nothing)).mentions("1048576 bytes of shared memory"));
  q.launch(grid{1, 1024}, do_nothing).wait();
}

TEST_CASE_FIXTURE(with_queue, "a kernel may have all of a block's shared memory, with its own, and no more") {
  const std::uint32_t most = dev.context()->device().facts.most_shared_bytes - 1024;
  const auto b = holding(dev, ints(1), device_local);
  CHECK(
      THROWN_BY(q.launch(grid{1, 1, most + 4}, use_shared, out(b), 0U)).mentions("and the kernel's own 1024 are more"));
  q.launch(grid{1, 1, most}, use_shared, out(b), (most / 4) - 1);
  CHECK(contents(b) == ints{7});
}

TEST_CASE_FIXTURE(with_spy, "a fill of doubles is one kernel, in any kind of memory") {
  const auto check = [this](auto kind) {
    const auto b = hawser::allocate<double>(dev, 1000, kind);
    const int before = book.launches + book.copies;
    q.fill(b, 0.1).wait();
    CHECK(book.launches + book.copies == before + 1);
    CHECK((contents(b) == std::vector(1000, 0.1)));
  };
  check(device_local);
  check(hawser::cached);
}

TEST_CASE_FIXTURE(with_spy, "a timed command's kernels are loaded before its clock starts") {
  q.timed(hawser::stopwatch{}).launch(range{1}, count_visit{}, inout(zeros(1))).wait();
  CHECK((book.loads == 1 && book.records_at_load == 0));
}

TEST_CASE_FIXTURE(with_spy, "a kernel reaches borrowed, shareable, uncached and managed memory") {
  ints ordinary(3);
  const auto shared = hawser::allocate<int>(dev, 3, hawser::cached, hawser::shareable);
  const auto visit = [this](const auto& b) {
    q.fill(b, 1);
    q.launch(range{2}, count_visit{}, inout(b.slice(1, 2))).wait();
    return contents(b);
  };
  CHECK(visit(hawser::borrow(dev, ordinary.data(), 3, hawser::cached)) == ints{1, 2, 2});
  CHECK(visit(hawser::attach_buffer<int>(hawser::device<spied_backend>{}, hawser::share(shared), hawser::cached)) ==
        ints{1, 2, 2});
  CHECK(visit(zeros(3, hawser::uncached)) == ints{1, 2, 2});
  CHECK(visit(zeros(3, hawser::managed)) == ints{1, 2, 2});
}

TEST_CASE_FIXTURE(with_spy, "a range beyond the limits of a grid is covered by several") {
  const auto line = zeros(3001);
  q.launch(range{3000}, count_visit{}, inout(line)).wait();
  CHECK(book.launches == 3);
  CHECK(std::ranges::count(line.read(), 1) == 3000);
  CHECK(line.read()[3000] == 0);

  const auto solid = zeros(std::size_t{330} * 13 * 5);
  q.launch(range{330, 13, 5}, count_visit{}, inout(solid), std::size_t{330}, std::size_t{13}).wait();
  CHECK(book.launches == 3 + (2 * 2 * 3));
  CHECK((contents(solid) == ints(solid.size(), 1)));
}

TEST_CASE_FIXTURE(with_spy, "reductions take standard operations, three dimensions and many tiles for each block") {
  const auto result = zeros(2, device_local);
  q.reduce(range{700'000}, out(result), 1, std::plus{}, weight{});
  q.reduce(range{4, 3, 2}, out(result.slice(1, 1)), 0, std::plus<int>{}, weight{}).wait();
  CHECK(contents(result) == ints{2'100'001, 36 + 240 + 1200});

  const auto whole = hawser::allocate<run_of>(dev, 1, hawser::cached);
  for (const std::size_t count : {0U, 1U, 256U, 257U, 8193U, 20'000U}) {
    q.reduce(range{count}, out(whole), run_of{0, 1, {}}, join_runs{}, join_runs{}).wait();
    CHECK(whole.read()[0].begin == 0);
    CHECK(whole.read()[0].end == count + 1);
  }
}

TEST_CASE_FIXTURE(with_spy, "tiles beyond one grid keep their numbers and their edges") {
  const auto cells = zeros(std::size_t{23} * 9);
  const auto number = [] HAWSER_FN(hawser::tile<2> t, hawser::strided<int, 2> out) {
    t.for_each(
        [&](hawser::item<2> i) { out(i.global[0], i.global[1]) += static_cast<int>(t.index[0] + (100 * t.index[1])); });
  };
  q.launch(hawser::tiles{hawser::range{23, 9}, hawser::range{3, 2}}, number, inout(cells.view(hawser::range{23, 9})));
  ints expected = counting(cells.size());
  for (int& each : expected) each = (each % 23 / 3) + (100 * (each / 23 / 2));
  CHECK((contents(cells) == expected));
  CHECK(book.launches == 4);
}

TEST_CASE_FIXTURE(with_spy, "the vendor's 16-bit floats are elements, also in DLPack") {
  const auto halves = hawser::allocate<__half>(dev, 2, hawser::cached);
  q.fill(halves, __half{1.5F});
  CHECK(contents(halves.as<std::uint16_t>()) == std::vector<std::uint16_t>{0x3E00, 0x3E00});
#if __has_include(<dlpack/dlpack.h>)
  static_assert(hawser::detail::dlpack::type_of<__half>().code == kDLFloat);
  static_assert(hawser::detail::dlpack::type_of<brain_float>().code == kDLBfloat &&
                hawser::dlpack_element<brain_float>);
#endif
}

TEST_SUITE_END();
