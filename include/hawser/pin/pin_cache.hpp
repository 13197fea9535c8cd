#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>

#include <hawser/base/error.hpp>
#include <hawser/pin/detail/pin_ties.hpp>
#include <hawser/pin/detail/registrations.hpp>
#include <hawser/pin/pinned.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser {

/// What a `pin_cache` has done, and holds.
struct pin_cache_stats {
  std::uint64_t hits = 0;         ///< Pins that a kept registration served.
  std::uint64_t misses = 0;       ///< Pins that went to the inner pinner.
  std::size_t registrations = 0;  ///< How many registrations the cache has now.
  std::size_t bytes = 0;          ///< What those registrations cover, in whole pages.

  friend bool operator==(const pin_cache_stats&, const pin_cache_stats&) = default;
};

/// How to make a `pin_cache`.
struct pin_cache_options {
  /// Whether it also keeps the registrations of spans. Nothing tells it when such memory is freed, so the program must
  /// call `invalidate` first.
  bool keeps_spans = false;
};

/// A pinner that keeps another's registrations of buffers after their guards, and serves whatever lies within one.
/// Thread-safe.
///
/// It keeps no memory alive: a registration goes when its allocation does. Beyond its limit it drops those that were
/// asked for longest ago. Their guards stay valid.
template <pinner P>
class pin_cache {
 public:
  static constexpr bool maps_pages = mapping_pinner<P>;                ///< Whether its guards have `data()`.
  static constexpr bool pins_device_memory = device_memory_pinner<P>;  ///< Whether it takes `device_local` buffers.

  /// Keeps the registrations of `inner` after their guards have gone, up to that many bytes.
  pin_cache(P inner, std::size_t limit_bytes, const pin_cache_options& options = {})
      : inner_{std::move(inner)}, limit_bytes_{limit_bytes}, options_{options} {}

  pin_cache(const pin_cache&) = delete;
  pin_cache& operator=(const pin_cache&) = delete;

  ~pin_cache() {
    if (!kept_->process.inherited()) clear();
  }

  /// Returns a kept registration that covers the request, or else asks the pinner. If that has no memory or descriptor
  /// to spare, the cache empties itself and asks once more.
  [[nodiscard]] pin_registration acquire(const pin_request& request) {
    kept_->process.refuse_if_forked("pin: the cache");
    const std::lock_guard lock{kept_->mutex};
    const entry* const found = kept_->find(request.bytes);
    if (found == nullptr || !found->serves(request)) [[unlikely]]
      return miss(request);
    ++hits_;
    return found->registration;
  }

  /// Drops every registration that has any of these bytes.
  void invalidate(address_range bytes) { kept_->invalidate(bytes); }

  /// Forgets the registrations that overlap something that was given to `pin`.
  template <pinnable_range R>
  void invalidate(R&& elements) {
    invalidate(detail::range_to_pin(elements));
  }

  /// Forgets the registrations that overlap the buffer. Their guards stay valid.
  template <element T, memory_backend B, memory_kind Kind>
  void invalidate(const buffer<T, B, Kind>& source) {
    invalidate(detail::range_to_pin(source));
  }

  /// Forgets every registration. Their guards stay valid.
  void clear() { invalidate({.address = 0, .size = SIZE_MAX}); }

  /// The cache's figures now.
  [[nodiscard]] pin_cache_stats stats() const {
    kept_->process.refuse_if_forked("pin_cache::stats: the cache");
    const std::lock_guard lock{kept_->mutex};
    return {.hits = hits_, .misses = misses_, .registrations = kept_->size(), .bytes = kept_->bytes()};
  }

 private:
  using entry = detail::registrations::entry;

  pin_registration register_anew(const pin_request& request) {
    try {
      return inner_.acquire(request);
    } catch (const error& refusal) {
      if (kept_->size() == 0 || (refusal.code() != errc::out_of_memory && refusal.code() != errc::out_of_resources))
        throw;
    }
    kept_->shrink_to(0);
    return inner_.acquire(request);
  }

  [[gnu::noinline]] pin_registration miss(const pin_request& request) {
    ++misses_;
    pin_registration made = register_anew({.bytes = request.bytes, .owner = {}, .ties = request.ties});
    if ((request.ties == nullptr && !options_.keeps_spans) || kept_->find(made.covered) != nullptr) return made;
    auto fresh = std::make_unique<entry>(made, request);
    if (fresh->cost() > limit_bytes_) return made;
    if (request.ties != nullptr) detail::pin_ties::add(*request.ties, kept_, request.bytes);
    kept_->add(std::move(fresh), limit_bytes_);
    return made;
  }

  P inner_;
  std::size_t limit_bytes_;
  pin_cache_options options_;
  std::shared_ptr<detail::registrations> kept_ = std::make_shared<detail::registrations>();

  // Guarded by its mutex.
  std::uint64_t hits_ = 0;
  std::uint64_t misses_ = 0;
};

}  // namespace hawser
