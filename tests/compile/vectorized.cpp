// Compiled to assembly, in which `check.py` looks for a packed multiplication.

#include <hawser/hawser.hpp>

namespace {

struct multiply {
  static constexpr bool wide_vectors = true;
  void operator()(std::size_t i, const float* from, float* to, float factor) const { to[i] = factor * from[i]; }
};

}  // namespace

// NOLINTNEXTLINE(misc-use-internal-linkage): it must be emitted though nothing calls it
void scale(hawser::queue<hawser::host_backend>& q,
           const hawser::buffer<float, hawser::host_backend, hawser::cached_t>& x,
           const hawser::buffer<float, hawser::host_backend, hawser::cached_t>& y) {
  q.launch(hawser::range{x.size()}, multiply{}, in(x), out(y), 2.0F);
}
