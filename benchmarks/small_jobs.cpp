// Prints the nanoseconds that one small job takes. It uses only what release 1 had, so that both can be timed with it.

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <stdexcept>
#include <string_view>

#include <hawser/hawser.hpp>

namespace {

using device = hawser::device<hawser::host_backend>;

struct count_up {
  HAWSER_FN void operator()(std::size_t i, std::uint64_t* counts) const { ++counts[i]; }
};

struct add_both {
  HAWSER_FN void operator()(std::size_t i, const std::uint64_t* a, const std::uint64_t* b,
                            std::uint64_t* counts) const {
    counts[i] += a[i] + b[i] + 1;
  }
};

/// Runs `step(i)` for i from 1 to twice `count`, and times the second half, with `finish()`.
template <class Step, class Finish>
double nanoseconds_each(std::uint64_t count, Step step, Finish finish) {
  for (std::uint64_t i = 1; i <= count; ++i) step(i);
  const auto start = std::chrono::steady_clock::now();
  for (std::uint64_t i = count + 1; i <= 2 * count; ++i) step(i);
  finish();
  return std::chrono::duration<double, std::nano>{std::chrono::steady_clock::now() - start}.count() /
         static_cast<double>(count);
}

double on_a_queue(std::string_view job) {
  const device dev;
  hawser::queue q{dev};
  const auto zeroed = [&] {
    auto made = hawser::allocate<std::uint64_t>(dev, 1, hawser::cached);
    q.fill(made, 0).wait();
    return made;
  };
  const auto a = zeroed();
  const auto b = zeroed();
  const auto counts = zeroed();
  const hawser::range one{1};
  const auto time = [&](std::uint64_t count, auto step) {
    const double each = nanoseconds_each(count, step, [&q] { q.finish(); });
    if (counts.read()[0] != 2 * count) throw std::runtime_error{"a step was lost"};
    return each;
  };

  if (job == "streamed") return time(500'000, [&](std::uint64_t) { q.launch(one, count_up{}, inout(counts)); });
  if (job == "three buffers")
    return time(500'000, [&](std::uint64_t) { q.launch(one, add_both{}, in(a), in(b), inout(counts)); });
  if (job == "round trip") return time(50'000, [&](std::uint64_t) { q.launch(one, count_up{}, inout(counts)).wait(); });
  if (job == "guard") return time(500'000, [&](std::uint64_t) { ++counts.write()[0]; });
  throw std::invalid_argument{"there is no such job"};
}

double between_processes() {
  constexpr std::uint64_t count = 50'000;
  const device dev;
  const hawser::signal ping{dev, hawser::shareable};
  const hawser::signal pong{dev, hawser::shareable};
  const hawser::ipc_handle pings = share(ping, hawser::wait_only);
  const hawser::ipc_handle pongs = share(pong);
  if (::fork() == 0) {
    {
      const device own;
      const hawser::signal asked = attach_signal(own, pings);
      const hawser::signal answer = attach_signal(own, pongs);
      for (std::uint64_t i = 1; i <= 2 * count; ++i) {
        asked.at(i).wait();
        answer.advance_to(i);
      }
    }
    ::_exit(0);
  }
  const auto trip = [&](std::uint64_t i) {
    ping.advance_to(i);
    pong.at(i).wait();
  };
  const double each = nanoseconds_each(count, trip, [] {});
  ::wait(nullptr);
  return each;
}

}  // namespace

int main(int argc, char** argv) try {
  const std::string_view job = argc == 2 ? argv[1] : "";
  std::printf("%f\n", job == "process round trip" ? between_processes() : on_a_queue(job));
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
