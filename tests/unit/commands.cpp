// What an interceptor can learn from a command.

#include <sstream>
#include <string>

#include <hawser/hawser.hpp>

#include "support/checks.hpp"

struct named_kernel {
  int operator()(std::size_t /*x*/, std::size_t /*y*/, const int* /*from*/, int /*scalar*/, int* /*to*/) const {
    return 0;
  }
};

struct named_function {
  void operator()(int /*scalar*/, const int* /*from*/) const {}
  void operator()() const {}
};

TEST_SUITE_BEGIN("commands");

TEST_CASE("launches, reductions and calls know their functor, range, buffers and line") {
  const hawser::device<hawser::host_backend> dev;
  const auto b = hawser::allocate<int>(dev, 8, hawser::cached);
  std::ostringstream log;
  hawser::proxy_queue q{hawser::queue{dev}, hawser::logging_interceptor{log}};
  const int first_line = __LINE__ + 1;
  q.launch(hawser::range{3, 2}, named_kernel{}, in(b.slice(0, 2)), 5, inout(b.slice(2, 1)));
  q.reduce(hawser::range{1, 1}, out(b.slice(7, 1)), 0, std::plus{}, named_kernel{}, in(b), 5, out(b));
  q.call(named_function{}, 5, in(b));
  q.call(named_function{});

  std::istringstream lines{log.str()};
  int number = first_line;
  for (const char* text : {"#1 launch named_kernel range=3x2 in=8B@0 inout=4B@8",
                           "#2 reduce named_kernel range=1x1 out=4B@28 in=32B@0 out=32B@0",
                           "#3 call named_function in=32B@0", "#4 call named_function"}) {
    std::string line;
    std::getline(lines, line);
    CHECK(line == std::string{text} + " at " + __FILE__ + ":" + std::to_string(number++));
  }
}

TEST_CASE("accesses tell allocations apart") {
  const hawser::device<hawser::host_backend> dev;
  const auto b = hawser::allocate<int>(dev, 8, hawser::cached);
  const auto other = hawser::allocate<int>(dev, 4, hawser::cached);
  const auto within = hawser::command::copy{in(b.slice(0, 4)), out(b.slice(4, 4))}.accesses();
  const auto between = hawser::command::copy{in(b.slice(0, 4)), out(other)}.accesses();
  CHECK(within[0].allocation == within[1].allocation);
  CHECK(between[0].allocation != between[1].allocation);
  CHECK(within[1].range == hawser::byte_range{.offset = 16, .size = 16});
}

TEST_CASE("a grid takes sizes of any integer type, in up to three dimensions") {
  struct dim3 {
    unsigned x, y, z;
  };
  using sizes = hawser::grid::sizes;
  constexpr hawser::grid flat{std::size_t{4}, 256};
  static_assert(flat.blocks() == sizes{4, 1, 1} && flat.threads() == sizes{256, 1, 1} && flat.shared_bytes() == 0);
  constexpr hawser::grid deep{{2, 3L}, dim3{4, 5, 6}, sizeof(double)};
  static_assert(deep.blocks() == sizes{2, 3, 1} && deep.threads() == sizes{4, 5, 6} && deep.shared_bytes() == 8);
  static_assert(hawser::grid{{1, 1, 0}, 1}.empty() && !flat.empty());
  CHECK(hawser::grid{1, 1}.where().line() == __LINE__);
  CHECK(THROWN_BY(hawser::grid{-1, 1}).mentions("the size -1 is not from 0"));
  CHECK(THROWN_BY(hawser::grid{1, 1, std::size_t{1} << 32}) == hawser::errc::invalid_argument);
  CHECK(THROWN_BY(hawser::grid{1, {4, 0}}).mentions("4 x 0 x 1 threads has none"));
}

TEST_SUITE_END();
