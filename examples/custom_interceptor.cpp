// A custom interceptor, which times each launch by putting a host call before it and another after it.
//
//   g++ -std=c++20 -O2 -Iinclude examples/custom_interceptor.cpp

#include <chrono>
#include <cstddef>
#include <iostream>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/hawser.hpp>

struct timing {
  std::string_view kernel;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
};

struct time_launches {
  template <class Command, class Next>
  void operator()(Command command, Next next) const {
    if constexpr (Command::kind == hawser::command_kind::launch) {
      // The calls run in the queue's order, so they need no lock.
      const auto now = std::chrono::steady_clock::now;
      next(hawser::command::call{[all = timings, name = command.name(), now] { all->push_back({name, now(), {}}); }});
      next(std::move(command));
      next(hawser::command::call{[all = timings, now] { all->back().end = now(); }});
    } else {
      next(std::move(command));
    }
  }

  std::vector<timing>* timings;
};

struct square {
  HAWSER_FN void operator()(std::size_t i, int* values) const { values[i] *= values[i]; }
};

int main() try {
  const hawser::device<hawser::default_backend> dev;
  const auto values = hawser::allocate<int>(dev, 1'000'000, hawser::cached);
  std::vector<timing> timings;

  // The logger is listed first, so it sees what the program submits and not the added calls.
  hawser::proxy_queue q{hawser::queue{dev}, hawser::logging_interceptor{std::cout}, time_launches{&timings}};
  q.fill(values, 3);
  q.launch(hawser::range{values.size()}, square{}, hawser::inout(values));
  q.launch(hawser::range{values.size()}, square{}, hawser::inout(values)).wait();

  for (const timing& each : timings) {
    std::cout << each.kernel << " took " << (each.end - each.start) / std::chrono::microseconds{1} << " us\n";
  }
  return timings.size() == 2 && values.read()[0] == 81 ? 0 : 1;
} catch (const std::exception& failure) {
  std::cerr << failure.what() << '\n';
  return 1;
}
