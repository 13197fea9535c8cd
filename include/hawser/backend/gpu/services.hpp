#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/copier.hpp>
#include <hawser/backend/gpu/fenced_stream.hpp>
#include <hawser/backend/gpu/reaper.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/base/error.hpp>

namespace hawser::detail::gpu {

/// What the buffers and the queues of one open device share. Thread-safe.
template <class Api>
class services {
 public:
  explicit services(int number)
      : ordinal{number}, copies{number}, peers_(static_cast<std::size_t>(runtime<Api>::count())) {
    check<Api>(Api::describe(facts, ordinal), "device");
  }

  /// Drops the owner of some memory: here, unless that would wait for a queue.
  void release(std::shared_ptr<void> owner) noexcept {
    if (!runtime<Api>::inherited() && fenced_stream<Api>::any_busy()) frees.dispose(std::move(owner));
  }

  /// Lets this device use the memory of another. Throws `errc::invalid_argument` if it cannot.
  void reach(std::string_view call, int home) {
    if (home < 0 || home == ordinal) [[likely]]
      return;
    std::atomic<bool>& enabled = peers_[static_cast<std::size_t>(home)];
    if (enabled) return;
    const device_scope<Api> current{ordinal};
    if (!succeeds<Api>(Api::enable_peer(home))) {
      throw_error(errc::invalid_argument, call, ": GPU ", ordinal, " cannot reach a buffer of GPU ", home,
                  "; copy it over first");
    }
    enabled = true;
  }

  const int ordinal;
  card facts;
  copier<Api> copies;
  reaper<Api> frees;

 private:
  std::vector<std::atomic<bool>> peers_;
};

}  // namespace hawser::detail::gpu
