// The program of the CMake projects for CUDA and HIP.

#include <cstddef>
#include <cstdio>
#include <exception>

#include <hawser/core.hpp>

int main() try {
  const hawser::device<hawser::default_backend> dev;
  hawser::queue q{dev};
  const auto squares = hawser::allocate<std::size_t>(dev, 1000, hawser::cached);
  q.launch(hawser::range{1000}, [] HAWSER_FN(std::size_t i, std::size_t* to) { to[i] = i * i; }, out(squares));
  std::printf("%s says that 12 squared is %zu\n", dev.name().c_str(), squares.read()[12]);
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
