// Objects pass between this program and a shared library. Both have hidden symbols.

#include <cstddef>
#include <fstream>
#include <string>
#include <vector>

#include <doctest/doctest.h>

#include "plugin.hpp"
#include "support/checks.hpp"

namespace {

using hawser::errc;
using host_device = hawser::device<plugin::host>;

std::size_t locked_kib() {
  std::ifstream status{"/proc/self/status"};
  for (std::string word; status >> word && word != "VmLck:";) {
  }
  std::size_t kib = 0;
  status >> kib;
  return kib;
}

TEST_CASE("queues, pool blocks and points are used and destroyed on the other side") {
  const host_device dev;
  const hawser::pool p{dev, hawser::cached};
  const auto result = hawser::allocate<int>(dev, 64, hawser::cached);
  const hawser::signal go{dev};
  hawser::queue q = plugin::make_queue(dev);
  q.wait(go.at(1));
  {
    const auto block = plugin::take_block(p);
    plugin::fill(q, block, 7);
    q.copy(block, result);
  }
  go.advance_to(1);
  plugin::wait(q.last_point());
  CHECK(contents(result) == std::vector<int>(64, 7));
  CHECK(p.stats().live_blocks == 0);
}

TEST_CASE("errors keep their type and their code") {
  CHECK(THROWN_BY(plugin::wait(plugin::abandoned_point())) == errc::abandoned);
  CHECK(failure_of(plugin::abandoned_point()) == errc::abandoned);
}

TEST_CASE("a command that would wait for its own queue is recognised") {
  const host_device dev;
  hawser::queue q{dev};
  CHECK(failure_of(q.call([&q] { plugin::fill(q, {}, 0); })) == errc::would_deadlock);
}

TEST_CASE("a signal is attached once") {
  const host_device dev;
  const hawser::signal s{dev, hawser::shareable};
  CHECK(plugin::attach(dev, hawser::share(s)) == s);
}

TEST_CASE("pins are counted for the whole process") {
  std::vector<std::byte> bytes(8192);
  const auto held = hawser::pin(hawser::mlock_pinner{}, bytes);
  const std::size_t before = locked_kib();
  plugin::pin_and_release(bytes);
  CHECK(before >= 8);
  CHECK(locked_kib() == before);
}

TEST_CASE("the checked backend knows one order") {
  const hawser::device<plugin::checked> dev;
  const auto values = hawser::allocate<int>(dev, 64, hawser::cached);
  hawser::queue first{dev, {.ordering = hawser::ordering::manual}};
  hawser::queue second{dev, {.ordering = hawser::ordering::manual}};
  plugin::wait(first.fill(values, 1));
  second.fill(values, 2).wait();
  plugin::fill(first, values, 3).wait();
  CHECK(dev.hazards().empty());

  first.fill(values, 4);
  plugin::fill(second, values, 5);
  first.finish();
  second.finish();
  CHECK(dev.hazards().size() == 1);
}

TEST_CASE("a monitor has one clock for a thread") {
  const hawser::monitor m;
  plugin::visit_region(m, [&m] { const auto call = m.in_runtime(); });
  CHECK(m.report("plugin").runtime_calls == 1);
  CHECK(m.report().runtime_calls == 1);
}

}  // namespace
