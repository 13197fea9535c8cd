#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <span>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/region.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/detail/address.hpp>
#include <hawser/error.hpp>
#include <hawser/kind.hpp>

namespace hawser::detail::gpu {

template <class... Reason>
[[noreturn]] void refuse_borrow(std::span<std::byte> bytes, const Reason&... reason) {
  throw_error(errc::invalid_argument, "borrow: the ", bytes.size(), " bytes at address ",
              hexadecimal{address_of(bytes.data())}, " ", reason...);
}

/// Where all of the bytes are.
template <class Api>
[[nodiscard]] location locate_all(std::span<std::byte> bytes) {
  const location first = Api::locate(bytes.data());
  if (Api::locate(&bytes.back()) != first) refuse_borrow(bytes, "are not all in one allocation");
  return first;
}

/// The ordinary memory that is pinned for borrowed buffers. The runtime pins a byte only once, and for the whole
/// process, so buffers inside one range share its pin. Thread-safe.
template <class Api>
class borrowed_pins {
 public:
  /// Null if somebody else has pinned the bytes.
  [[nodiscard]] static std::shared_ptr<void> obtain(int ordinal, std::span<std::byte> bytes) {
    borrowed_pins& self = get();
    const std::uint64_t start = address_of(bytes.data());
    const std::uint64_t end = start + bytes.size();
    std::unique_lock lock{self.mutex_};
    auto found = self.by_end_.upper_bound({.end = start});
    if (found == self.by_end_.end() || found->start >= end) {
      if (Api::locate(bytes.data()).kind == residence::pinned) return nullptr;
      found = self.by_end_.insert({.end = end, .start = start, .pin = pin_bytes<Api>("borrow", ordinal, bytes)}).first;
    } else if (found->start > start || found->end < end) {
      refuse_borrow(bytes, "partly overlap a borrowed buffer; borrow all of the memory first");
    }
    ++found->users;
    lock.unlock();
    return {bytes.data(), [found](void* /*start*/) { get().release(found); }};
  }

 private:
  /// For a set, since the compiler of ROCm 5.2 crashes on `std::map`.
  struct entry {
    bool operator<(const entry& other) const noexcept { return end < other.end; }

    std::uint64_t end = 0;
    std::uint64_t start = 0;
    std::shared_ptr<void> pin{};
    mutable std::size_t users = 0;
  };
  using table = std::set<entry>;

  /// Never destroyed, since buffers may be static.
  [[nodiscard]] static borrowed_pins& get() {
    static borrowed_pins& instance = *new borrowed_pins;
    return instance;
  }

  void release(typename table::iterator pinned) noexcept {
    if (runtime<Api>::inherited()) return;
    const std::lock_guard lock{mutex_};
    if (--pinned->users == 0) by_end_.erase(pinned);
  }

  std::mutex mutex_;
  table by_end_;
};

/// Memory that the runtime knows is used as it is, and other memory is pinned. The device must be current.
template <class Api, class Kind>
[[nodiscard]] region borrow_region(int ordinal, std::span<std::byte> bytes, Kind /*kind*/) {
  const location found = locate_all<Api>(bytes);
  if (found.kind == residence::device && !std::same_as<Kind, device_local_t>)
    refuse_borrow(bytes, "are a GPU's memory; borrow them as device_local");
  if (found.kind == residence::managed && !std::same_as<Kind, managed_t>)
    refuse_borrow(bytes, "are managed memory; borrow them as managed");
  if constexpr (pinned_kind<Kind>) {
    return pinned_region<Api>("borrow", bytes, borrowed_pins<Api>::obtain(ordinal, bytes));
  } else {
    if (found.kind == residence::unknown || found.kind == residence::pinned)
      refuse_borrow(bytes, "are host memory; borrow them as cached");
    return {.device = bytes.data(),
            .host = cpu_visible<Kind> ? bytes.data() : nullptr,
            .size = bytes.size(),
            .home = found.ordinal};
  }
}

}  // namespace hawser::detail::gpu
