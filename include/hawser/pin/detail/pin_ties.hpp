#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include <hawser/os/per_process.hpp>
#include <hawser/pin/detail/pinning.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser::detail {

/// What keeps registrations of memory that it does not own.
class pin_keeper {
 public:
  /// Drops every registration that has any of these bytes. Thread-safe.
  virtual void invalidate(address_range bytes) noexcept = 0;

 protected:
  pin_keeper() = default;
  pin_keeper(const pin_keeper&) = default;
  pin_keeper& operator=(const pin_keeper&) = default;
  ~pin_keeper() = default;
};

/// Tells the caches that have registered parts of one allocation when that goes.
class pin_ties {
 public:
  /// `ties` is the allocation's, to which the caller has a handle. Thread-safe.
  static void add(std::shared_ptr<void>& ties, const std::shared_ptr<pin_keeper>& cache, address_range bytes) {
    const std::lock_guard lock{per_process<guard>().mutex};
    if (!ties) ties = std::make_shared<pin_ties>();
    std::vector<tie>& all = static_cast<pin_ties*>(ties.get())->all_;
    std::erase_if(all, [](const tie& each) { return each.cache.expired(); });
    for (tie& each : all) {
      if (each.cache.owner_before(cache) || cache.owner_before(each.cache)) continue;
      each.bytes = between(std::min(each.bytes.address, bytes.address), std::max(each.bytes.end(), bytes.end()));
      return;
    }
    all.push_back({.cache = cache, .bytes = bytes});
  }

  pin_ties() = default;
  pin_ties(const pin_ties&) = delete;
  pin_ties& operator=(const pin_ties&) = delete;

  ~pin_ties() {
    for (const tie& each : all_) {
      if (const std::shared_ptr<pin_keeper> cache = each.cache.lock()) cache->invalidate(each.bytes);
    }
  }

 private:
  struct tie {
    std::weak_ptr<pin_keeper> cache;
    address_range bytes;  ///< Around all that it has been asked for.
  };

  struct [[gnu::visibility("default")]] guard {
    std::mutex mutex;
  };

  std::vector<tie> all_;
};

}  // namespace hawser::detail
