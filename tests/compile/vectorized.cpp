// Compiled to assembly, in which `check.py` looks for a packed multiplication.

#include <hawser/hawser.hpp>

// NOLINTNEXTLINE(misc-use-internal-linkage): it must be emitted though nothing calls it
void scale(hawser::queue<hawser::host_backend>& q,
           const hawser::buffer<float, hawser::host_backend, hawser::cached_t>& x,
           const hawser::buffer<float, hawser::host_backend, hawser::cached_t>& y) {
  const auto kernel = [](std::size_t i, const float* from, float* to, float factor) { to[i] = factor * from[i]; };
  q.launch(hawser::range{x.size()}, kernel, in(x), out(y), 2.0F);
}
