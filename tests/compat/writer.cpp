// writer report|trace: prints what a monitor makes of a short run.

#include <cstdint>
#include <iostream>
#include <string_view>

#include <hawser/hawser.hpp>
#include <hawser/monitor.hpp>

namespace {

struct steady_counters {
  static constexpr std::string_view name = "steady";

  static hawser::counter_reader open() {
    return [reads = std::uint64_t{0}]() mutable {
      hawser::counter_values values;
      values[hawser::counter::cycles] = values[hawser::counter::instructions] = values[hawser::counter::task_clock] =
          ++reads;
      return values;
    };
  }
};

}  // namespace

int main(int argc, char** argv) {
  const hawser::device<hawser::default_backend> dev;
  const hawser::monitor<steady_counters> m;
  {
    const auto region = m.region("solve");
    hawser::proxy_queue q{hawser::queue{dev}, m.interceptor("work")};
    q.fill(hawser::allocate<int>(dev, 4, hawser::cached), 1).wait();
    const auto call = m.in_runtime();
  }
  if (argc == 2 && std::string_view{argv[1]} == "trace") {
    m.write_trace(std::cout);
  } else {
    m.write_json(std::cout);
  }
}
