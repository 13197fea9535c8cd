// Buffers that are the same memory share one order.

#include <chrono>
#include <cstddef>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/gate.hpp"

namespace {

struct with_aliases {
  using numbers = hawser::buffer<int, hawser::host_backend, hawser::cached_t>;

  /// Element 1 of `first` is element 0 of `second`.
  void check_order(const numbers& first, const numbers& second) {
    const gate held{q};
    q.fill(first.slice(1, 1), 7);
    other.fill(second.slice(1, 1), 8).wait();
    const hawser::point later = other.call([](int* value) { ++*value; }, inout(second.slice(0, 1)));
    CHECK(later.wait_for(std::chrono::milliseconds{2}) == hawser::wait_status::pending);
    held.open();
    CHECK(contents(first.slice(1, 2)) == std::vector{8, 8});
  }

  [[nodiscard]] numbers borrowed(std::size_t offset) { return borrow(dev, &values[offset], 3, hawser::cached); }

  std::vector<int> values = std::vector<int>(4);
  hawser::device<hawser::host_backend> dev;
  hawser::device<hawser::host_backend> elsewhere;
  hawser::queue<hawser::host_backend> q{dev};
  hawser::queue<hawser::host_backend> other{elsewhere};
};

}  // namespace

TEST_SUITE_BEGIN("aliases");

TEST_CASE_FIXTURE(with_aliases, "two borrows of the same bytes") { check_order(borrowed(0), borrowed(1)); }

TEST_CASE_FIXTURE(with_aliases, "a buffer and its attachments on other devices") {
  const auto own = hawser::allocate<int>(dev, 4, hawser::cached, hawser::shareable);
  const auto attached = hawser::attach_buffer<int>(elsewhere, share(own.slice(1, 3)), hawser::cached);
  check_order(own, attached);
  check_order(hawser::attach_buffer<int>(hawser::device<hawser::host_backend>{}, share(own), hawser::cached), attached);
}

TEST_CASE_FIXTURE(with_aliases, "borrowed bytes keep a failure for as long as a buffer stands on them") {
  {
    const numbers kept = borrowed(0);
    CHECK(failure_of(q.call([](int* /*values*/) { throw_boom(); }, out(borrowed(1)))) == "boom");
    CHECK(THROWN_BY(kept.read()) == "boom");
    CHECK(THROWN_BY(borrowed(1).read()) == "boom");
  }
  CHECK(contents(borrowed(1)) == std::vector<int>(3));
}

TEST_SUITE_END();
