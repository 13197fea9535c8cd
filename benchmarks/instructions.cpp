// For callgrind: `instructions plain|proxy COUNT` runs COUNT launches. The worker is held until all are queued, so that
// it never spins and the number of instructions repeats.

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <string>
#include <string_view>
#include <utility>

#include <hawser/hawser.hpp>

#include "support.hpp"

namespace {

struct pass_through {
  static constexpr bool concurrent = true;

  template <class Command, class Next>
  void operator()(Command command, Next next) const {
    next(std::move(command));
  }
};

template <class Queue>
[[gnu::noinline]] bool run(const hawser::device<hawser::host_backend>& dev, Queue q, std::size_t count) {
  const auto counts = hawser::allocate<std::uint64_t>(dev, 1, hawser::cached);
  counts.overwrite()[0] = 0;
  const hawser::signal go{dev};
  q.wait(go.at(1));
  for (std::size_t i = 0; i < count; ++i) q.launch(hawser::range{1}, add_one{}, inout(counts));
  go.advance_to(1);
  q.finish();
  return counts.read()[0] == count;
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument{"usage: instructions plain|proxy COUNT"};
  const std::size_t count = std::stoul(argv[2]);
  const hawser::device<hawser::host_backend> dev;
  hawser::queue q{dev, {.size = std::size_t{1} << 19}};
  const bool right = std::string_view{argv[1]} == "plain"
                         ? run(dev, std::move(q), count)
                         : run(dev, hawser::proxy_queue{std::move(q), pass_through{}}, count);
  return right ? 0 : 1;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 2;
}
