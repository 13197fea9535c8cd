// On the host, a kernel computes what a plain loop would.

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include <hawser/core.hpp>

#include "support/checks.hpp"

namespace kernel_tests {
namespace {

using hawser::errc;
using hawser::range;

struct with_queue {
  template <class T>
  [[nodiscard]] auto make(std::size_t count) const {
    return hawser::allocate<T>(dev, count, hawser::cached);
  }

  hawser::device<hawser::host_backend> dev;
  hawser::queue<hawser::host_backend> q{dev};
};

bool blocks(int signal) {
  sigset_t blocked{};
  ::pthread_sigmask(SIG_SETMASK, nullptr, &blocked);
  return ::sigismember(&blocked, signal) == 1;
}

std::size_t own_stack_size() {
  pthread_attr_t settings;
  std::size_t size = 0;
  ::pthread_getattr_np(::pthread_self(), &settings);
  ::pthread_attr_getstacksize(&settings, &size);
  ::pthread_attr_destroy(&settings);
  return size;
}

TEST_SUITE_BEGIN("kernels");

TEST_CASE_FIXTURE(with_queue, "a whole launch rounds as the thread that made its queue did, whatever a call sets") {
  std::fesetround(FE_UPWARD);
  hawser::queue upward{dev};
  std::fesetround(FE_TONEAREST);
  const auto sums = make<float>(1 << 18);
  const auto add = [](std::size_t i, float* sum, float tiny) { sum[i] = 1.0F + tiny; };
  for (int round = 0; round < 3; ++round) {
    upward.launch(range{sums.size()}, add, out(sums), 1e-20F);
    CHECK(std::ranges::count(sums.read(), 1.0F) == 0);
    q.call([] { std::fesetround(FE_UPWARD); });
    q.launch(range{sums.size()}, add, out(sums), 1e-20F);
    CHECK(std::ranges::count(sums.read(), 1.0F) == sums.size());
  }
}

TEST_CASE_FIXTURE(with_queue, "commands have at least the stack that the main thread may have") {
  rlimit usual{};
  ::getrlimit(RLIMIT_STACK, &usual);
  const rlimit raised{.rlim_cur = usual.rlim_max, .rlim_max = usual.rlim_max};
  ::setrlimit(RLIMIT_STACK, &raised);
  std::size_t size = 0;
  with_queue{}.q.call([&size] { size = own_stack_size(); });
  ::setrlimit(RLIMIT_STACK, &usual);
  CHECK(size >= (usual.rlim_max == RLIM_INFINITY ? 64 << 20 : usual.rlim_max));
}

TEST_CASE_FIXTURE(with_queue, "a reduction of a large type makes few copies of it") {
  using histogram = std::array<int, 1 << 18>;
  const auto result = make<histogram>(1);
  const auto add = [](const histogram& a, const histogram& b) {
    histogram sum;
    std::ranges::transform(a, b, sum.begin(), std::plus{});
    return sum;
  };
  const auto count = [](std::size_t i) {
    histogram one{};
    one[i % 2] = 1;
    return one;
  };
  q.reduce(range{3}, out(result), *std::make_unique<histogram>(), add, count);
  CHECK(result.read()[0][0] == 2);
  CHECK(result.read()[0][1] == 1);
}

TEST_CASE_FIXTURE(with_queue, "a call blocks the POSIX signals that its submitter does, and a worker all others") {
  sigset_t one{};
  ::sigaddset(&one, SIGUSR2);
  ::pthread_sigmask(SIG_BLOCK, &one, nullptr);
  q.call([] { CHECK((blocks(SIGUSR2) && !blocks(SIGTERM))); });
  ::pthread_sigmask(SIG_UNBLOCK, &one, nullptr);
  q.launch(range{1}, [](std::size_t) { CHECK((blocks(SIGTERM) && !blocks(SIGSEGV))); }).wait();
}

TEST_CASE_FIXTURE(with_queue, "an index that its parameter cannot hold is refused") {
  using hawser::command::launch;
  const auto sum = make<int>(1);
  const auto mixed = [](auto, const std::uint8_t&) {};
  const auto term = [](int, int, std::int8_t) { return 1; };
  CHECK(THROWN_BY(launch{range{(std::size_t{1} << 31) + 1}, [](int) {}}).mentions("2147483649 indices along axis 0"));
  CHECK(THROWN_BY(launch{range{(1 << 24) + 1}, [](float) {}}) == errc::invalid_argument);
  CHECK(THROWN_BY(launch{range{300, 257}, mixed}).mentions("axis 1"));
  CHECK(THROWN_BY(launch{range{300, 256}, mixed}) == "nothing was thrown");
  CHECK(
      THROWN_BY(hawser::command::reduce{range{1, 1, 129}, out(sum), 0, std::plus{}, term}).mentions("holds only 128"));
}

TEST_CASE_FIXTURE(with_queue, "a sum of floats has the same bits for every shape of range") {
  constexpr std::size_t count = std::size_t{3} * 7 * 5000;
  const auto sum = make<float>(1);
  const auto bits_of = [&sum](const hawser::point& /*reduction*/) {
    return std::bit_cast<std::uint32_t>(sum.read()[0]);
  };
  const auto term = [](std::size_t i) { return static_cast<float>(i % 1000) / 7; };
  const auto in_rows = [term](std::size_t x, std::size_t y, std::size_t width) { return term((y * width) + x); };
  const auto check_with = [&](auto op) {
    const std::uint32_t flat = bits_of(q.reduce(range{count}, out(sum), 0, op, term));
    for (const std::size_t width : {1U, 3U, 300U, 5000U})
      CHECK(bits_of(q.reduce(range{width, count / width}, out(sum), 0, op, in_rows, width)) == flat);
  };
  check_with(std::plus{});
  check_with([](float a, float b) { return a + b; });
}

TEST_CASE_FIXTURE(with_queue, "a buffer that was moved from is empty, and no function gets it") {
  auto b = make<int>(8);
  const auto taken = std::move(b);
  const auto store = [](std::size_t i, int* each) { each[i] = 1; };
  // NOLINTBEGIN(bugprone-use-after-move,clang-analyzer-cplusplus.Move): that is the test
  CHECK(b == decltype(b){});
  CHECK(THROWN_BY(q.launch(range{8}, store, out(b))).mentions("was moved from"));
  CHECK(THROWN_BY(q.call([](const int*) {}, in(b))) == errc::invalid_argument);
  q.launch(range{b.size()}, store, out(b));
  hawser::point last = q.launch(range{8}, [](std::size_t, const int*) {}, in(make<int>(0)));
  q.wait(std::move(last)).wait();
  CHECK(failure_of(last).mentions("was moved from"));
  CHECK(THROWN_BY(q.wait(last)) == errc::invalid_argument);
  CHECK(THROWN_BY(hawser::wait_all({last})) == errc::invalid_argument);
  // NOLINTEND(bugprone-use-after-move,clang-analyzer-cplusplus.Move)
}

TEST_SUITE_END();

}  // namespace
}  // namespace kernel_tests
