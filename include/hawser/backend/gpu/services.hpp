#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/copier.hpp>
#include <hawser/backend/gpu/fenced_stream.hpp>
#include <hawser/backend/gpu/reaper.hpp>
#include <hawser/backend/gpu/region.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/base/error.hpp>

namespace hawser::detail::gpu {

/// What the buffers and the queues of one open device share. Thread-safe.
template <class Api>
class services {
 public:
  explicit services(int number)
      : ordinal{number}, frees{number}, peers_(static_cast<std::size_t>(runtime<Api>::count())) {
    check<Api>(Api::describe(facts, ordinal), "device");
  }

  /// Drops some memory: here, unless that would wait for a queue.
  void release(region unused) noexcept {
    if (!runtime<Api>::inherited() && fenced_stream<Api>::any_busy()) frees.dispose(std::move(unused));
  }

  /// Lets this device use the memory of the one whose ordinal is `home`, and returns whether it can.
  bool try_to_reach(int home) noexcept {
    if (home < 0 || home == ordinal) [[likely]]
      return true;
    std::atomic<peer>& known = peers_[static_cast<std::size_t>(home)];
    if (known == peer::untried) {
      const device_scope<Api> current{ordinal};
      known = succeeds<Api>(Api::enable_peer(home)) ? peer::reachable : peer::out_of_reach;
    }
    return known == peer::reachable;
  }

  [[noreturn]] void refuse_out_of_reach(std::string_view call, int home) const {
    throw_error(errc::invalid_argument, call, ": GPU ", ordinal, " cannot reach a buffer of GPU ", home,
                "; copy it over first");
  }

  const int ordinal;
  card facts;
  copier<Api> copies;
  reaper<Api> frees;

 private:
  enum class peer : std::uint8_t { untried, reachable, out_of_reach };

  std::vector<std::atomic<peer>> peers_;
};

}  // namespace hawser::detail::gpu
