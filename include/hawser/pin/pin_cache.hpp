#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <utility>

#include <hawser/base/detail/intrusive.hpp>
#include <hawser/base/error.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/os/process.hpp>
#include <hawser/pin/detail/pinning.hpp>
#include <hawser/pin/pinned.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser {

struct pin_cache_stats {
  std::uint64_t hits = 0;
  std::uint64_t misses = 0;
  std::size_t registrations = 0;  ///< Those in the cache now.
  std::size_t bytes = 0;          ///< Their sum, in whole pages.

  friend bool operator==(const pin_cache_stats&, const pin_cache_stats&) = default;
};

/// A pinner that keeps another's registrations after their guards, and serves whatever lies within one. Thread-safe.
///
/// Beyond its limit it drops those that were asked for longest ago. Their guards stay valid. A registration keeps a
/// buffer's allocation alive, so it cannot go stale. Other memory, borrowed buffers included, must be given to
/// `invalidate` before it is freed.
template <pinner P>
class pin_cache {
 public:
  static constexpr bool maps_pages = mapping_pinner<P>;
  static constexpr bool pins_device_memory = device_memory_pinner<P>;

  pin_cache(P inner, std::size_t limit_bytes) : inner_{std::move(inner)}, limit_bytes_{limit_bytes} {}

  pin_cache(const pin_cache&) = delete;
  pin_cache& operator=(const pin_cache&) = delete;

  /// A forked child leaks the entries, which another thread may have been changing.
  ~pin_cache() {
    if (!process_.inherited()) clear();
  }

  /// If the pinner has no memory or descriptor to spare, the cache is emptied and it is asked once more.
  [[nodiscard]] pin_registration acquire(const pin_request& request) {
    const std::lock_guard lock{mutex_};
    const auto after = by_address_.upper_bound(request.bytes.address);
    if (after == by_address_.begin() || !std::prev(after)->registration.covered.contains(request.bytes)) [[unlikely]]
      return miss(request);
    entry& found = *std::prev(after);
    by_age_.splice(by_age_.end(), by_age_, by_age_.iterator_to(found));
    ++stats_.hits;
    return found.registration;
  }

  /// Drops every registration that has any of these bytes.
  void invalidate(address_range bytes) {
    const std::lock_guard lock{mutex_};
    const std::uint64_t end = bytes.end() < bytes.address ? UINT64_MAX : bytes.end();
    const auto after = by_address_.lower_bound(end);
    while (bytes.size != 0 && after != by_address_.begin() &&
           std::prev(after)->registration.covered.end() > bytes.address) {
      drop(*std::prev(after));
    }
  }

  /// Forgets the registrations that overlap something that was given to `pin`.
  template <pinnable_range R>
  void invalidate(R&& elements) {
    invalidate(detail::range_to_pin(elements));
  }

  template <element T, memory_backend B, memory_kind Kind>
  void invalidate(const buffer<T, B, Kind>& source) {
    invalidate(detail::range_to_pin(source));
  }

  void clear() {
    const std::lock_guard lock{mutex_};
    shrink_to(0);
  }

  [[nodiscard]] pin_cache_stats stats() const {
    const std::lock_guard lock{mutex_};
    return stats_;
  }

 private:
  using unchecked = boost::intrusive::link_mode<boost::intrusive::normal_link>;

  struct entry : boost::intrusive::list_base_hook<unchecked>, boost::intrusive::set_base_hook<unchecked> {
    explicit entry(pin_registration pages) noexcept : registration{std::move(pages)} {}

    [[nodiscard]] std::size_t cost() const noexcept {
      return detail::whole_pages(registration.covered, registration.page_size).size;
    }

    pin_registration registration;
  };

  struct start_of {
    using type = std::uint64_t;
    type operator()(const entry& each) const noexcept { return each.registration.covered.address; }
  };

  pin_registration register_anew(const pin_request& request) {
    try {
      return inner_.acquire(request);
    } catch (const error& refusal) {
      if (by_age_.empty() || (refusal.code() != errc::out_of_memory && refusal.code() != errc::out_of_resources)) throw;
    }
    shrink_to(0);
    return inner_.acquire(request);
  }

  [[gnu::noinline]] pin_registration miss(const pin_request& request) {
    ++stats_.misses;
    pin_registration made = register_anew(request);
    if (request.owner) made.hold = detail::stack(request.owner, std::move(made.hold));
    auto fresh = std::make_unique<entry>(made);
    if (fresh->cost() > limit_bytes_) return made;

    for (auto inside = by_address_.lower_bound(made.covered.address);
         inside != by_address_.end() && made.covered.contains(inside->registration.covered);) {
      drop(*inside++);
    }
    shrink_to(limit_bytes_ - fresh->cost());
    stats_.bytes += fresh->cost();
    ++stats_.registrations;
    by_address_.insert(*fresh);
    by_age_.push_back(*fresh.release());
    return made;
  }

  void shrink_to(std::size_t bytes) noexcept {
    while (stats_.bytes > bytes) drop(by_age_.front());
  }

  void drop(entry& old) noexcept {
    stats_.bytes -= old.cost();
    --stats_.registrations;
    by_address_.erase(by_address_.iterator_to(old));
    by_age_.erase(by_age_.iterator_to(old));
    delete &old;
  }

  P inner_;
  std::size_t limit_bytes_;
  detail::process_stamp process_;
  mutable std::mutex mutex_;
  pin_cache_stats stats_;
  boost::intrusive::list<entry> by_age_;

  /// No entry lies within another, so their ends are in order too.
  boost::intrusive::set<entry, boost::intrusive::key_of_value<start_of>> by_address_;
};

}  // namespace hawser
