#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/detail/device_state.hpp>
#include <hawser/device/device.hpp>
#include <hawser/os/process.hpp>

namespace hawser::detail {

/// What a device has made or attached for sharing, so that attaching it again gives the same object. It keeps nothing
/// alive, and objects do not report back when they go. Thread-safe.
class attachments final : public attachment_base {
 public:
  /// The ways in which one identity can be in the table. The identity and the role together fix an entry's type.
  enum class role : std::uint8_t {
    allocation,
    signal_page,
    signal_holder,
    signal_observer,
    watcher_pool,
    counting_signal,
    lease_file
  };

  /// The live object of that identity and role, or else `make()`, which must not come back here.
  template <class Make>
  [[nodiscard]] auto obtain(role as, const std::vector<std::byte>& identity, Make make) -> decltype(make()) {
    using pointer = decltype(make());
    if (process_.inherited()) return make();  // the entries are the parent's, and so may the lock be
    const std::lock_guard lock{mutex_};
    forget_expired();
    const std::string_view bytes{reinterpret_cast<const char*>(identity.data()), identity.size()};
    std::weak_ptr<void>& object =
        entries_.insert({.key = std::string{bytes} + static_cast<char>(as), .object = {}}).first->object;
    if (const std::shared_ptr<void> found = object.lock()) {
      return std::static_pointer_cast<typename pointer::element_type>(found);
    }
    pointer made = make();
    object = made;
    return made;
  }

  /// A forked child leaks the table, which another thread may have been changing.
  void release() noexcept override {
    if (!process_.inherited()) delete this;
  }

 private:
  /// For a set, since the compiler of ROCm 5.2 crashes on `std::map`.
  struct entry {
    bool operator<(const entry& other) const noexcept { return key < other.key; }

    std::string key;
    mutable std::weak_ptr<void> object;
  };

  /// Sweeps each time that the table has doubled, which keeps its size in proportion to what lives.
  void forget_expired() noexcept {
    if (entries_.size() < next_sweep_) return;
    std::erase_if(entries_, [](const entry& each) { return each.object.expired(); });
    next_sweep_ = std::max(first_sweep, 2 * entries_.size());
  }

  static constexpr std::size_t first_sweep = 16;

  std::mutex mutex_;
  std::set<entry> entries_;
  std::size_t next_sweep_ = first_sweep;
  process_stamp process_;
};

template <device_backend B>
[[nodiscard]] attachments& attachments_of(const device<B>& dev) {
  return internals::state_of(dev)->template attachments<attachments>();
}

}  // namespace hawser::detail
