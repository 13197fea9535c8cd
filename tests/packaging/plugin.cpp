#include "plugin.hpp"

namespace plugin {

hawser::queue<host> make_queue(const hawser::device<host>& dev) { return hawser::queue{dev}; }
numbers<host> take_block(const hawser::pool<host, hawser::cached_t>& source) {
  return hawser::allocate<int>(source, 64);
}
hawser::point fill(hawser::queue<host>& q, const numbers<host>& to, int value) { return q.fill(to, value); }
hawser::point fill(hawser::queue<checked>& q, const numbers<checked>& to, int value) { return q.fill(to, value); }
void wait(const hawser::point& target) { target.wait(); }
hawser::point abandoned_point() { return hawser::signal{hawser::device<host>{}}.at(1); }

hawser::signal attach(const hawser::device<host>& dev, const hawser::ipc_handle& handle) {
  return hawser::attach_signal(dev, handle);
}

void pin_and_release(std::span<std::byte> bytes) { const auto held = hawser::pin(hawser::mlock_pinner{}, bytes); }

void visit_region(const hawser::monitor<>& m, const std::function<void()>& work) {
  const auto region = m.region("plugin");
  work();
}

}  // namespace plugin
