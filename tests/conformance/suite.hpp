#pragma once

// The conformance suite tests `hawser::default_backend`. A backend joins it in `tests/meson.build`.

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <tuple>
#include <type_traits>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/hawser.hpp>
#ifdef HAWSER_TEST_HOST_QUEUE
#include <hawser/backend/host.hpp>
#endif

#include "support/checks.hpp"
#include "support/gate.hpp"
#include "support/resources.hpp"
#include "support/roles.hpp"
#include "support/threads.hpp"

using backend = hawser::default_backend;
using hawser::errc;
using hawser::wait_status;
using ints = std::vector<int>;

template <class... Kinds>
using kinds_among = decltype(std::tuple_cat(
    std::conditional_t<hawser::allocates<backend, Kinds>, std::tuple<Kinds>, std::tuple<>>{}...));

/// The kinds that the backend has, for `TEST_CASE_TEMPLATE_APPLY`.
using all_kinds = kinds_among<hawser::cached_t, hawser::uncached_t, hawser::managed_t, hawser::device_local_t>;
using visible_kinds = kinds_among<hawser::cached_t, hawser::uncached_t, hawser::managed_t>;

TYPE_TO_STRING(hawser::cached_t);
TYPE_TO_STRING(hawser::uncached_t);
TYPE_TO_STRING(hawser::managed_t);
TYPE_TO_STRING(hawser::device_local_t);

inline hawser::queue_options manual() { return {.ordering = hawser::ordering::manual}; }

/// 0, 1, 2 and so on.
inline ints counting(std::size_t count) {
  ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

/// A backend that has no queues is tested with the host's.
#ifdef HAWSER_TEST_HOST_QUEUE
inline hawser::device<hawser::host_backend> device_of_queue(const hawser::device<backend>& /*dev*/) { return {}; }
#else
inline hawser::device<backend> device_of_queue(const hawser::device<backend>& dev) { return dev; }
#endif

/// A queue for the device's buffers.
inline auto queue_for(const hawser::device<backend>& dev, const hawser::queue_options& options = {}) {
  return hawser::queue{device_of_queue(dev), options};
}

template <class T, class Kind = hawser::cached_t>
hawser::buffer<T, backend, Kind> holding(const hawser::device<backend>& dev, const std::vector<T>& values,
                                         Kind kind = {}) {
  auto made = hawser::allocate<T>(dev, values.size(), kind);
  made.copy_from_host(values);
  return made;
}

/// Where an element is for its device or, on a backend that gives no such address, for the CPU.
template <class T, class B, class Kind>
std::uint64_t address_in(const hawser::buffer<T, B, Kind>& source, std::size_t offset = 0) {
  if constexpr (hawser::device_address_backend<B>) {
    return source.device_address(offset);
  } else {
    return hawser::detail::address_of(source.slice(offset, 0).data());
  }
}

/// What is in a buffer, even if its writer failed. The program must have waited for that.
template <class T, class B, class Kind>
std::vector<T> left_in(const hawser::device<B>& dev, const hawser::buffer<T, B, Kind>& source) {
  const auto copy = hawser::allocate<T>(dev, source.size(), hawser::cached);
  hawser::queue{dev, manual()}.copy(source, copy).wait();
  return contents(copy);
}

struct with_device {
  /// The tests of signals run a second time, on shared ones.
  [[nodiscard]] hawser::signal make_signal() const {
    return environment("HAWSER_TEST_SHARED_SIGNALS") != nullptr ? hawser::signal{dev, hawser::shareable}
                                                                : hawser::signal{dev};
  }

  hawser::device<backend> dev;
};
