// A functor that has the name of one in suite.hip. The file is linked into that program, and into a plug-in.

#include <cstddef>

#include <hawser/core.hpp>

namespace {

struct same_name {
  HAWSER_FN void operator()(std::size_t i, int* values) const { values[i] = 2; }
};

}  // namespace

extern "C" int launch_in_other_file() {  // NOLINT(misc-use-internal-linkage)
  const hawser::device<hawser::hsa_backend> dev;
  const auto b = hawser::allocate<int>(dev, 1, hawser::cached);
  hawser::queue{dev}.launch(hawser::range{1}, same_name{}, out(b));
  return b.read()[0];
}
