#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <mutex>
#include <utility>

#include <hawser/base/detail/intrusive.hpp>
#include <hawser/os/process.hpp>
#include <hawser/pin/detail/pin_ties.hpp>
#include <hawser/pin/detail/pinning.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser::detail {

/// The entries of a `pin_cache`, by address and by age. Its callers hold `mutex`, except for `invalidate`.
class registrations final : public pin_keeper {
  using unchecked = boost::intrusive::link_mode<boost::intrusive::normal_link>;

 public:
  struct entry : boost::intrusive::list_base_hook<unchecked>, boost::intrusive::set_base_hook<unchecked> {
    entry(pin_registration pages, const pin_request& request) noexcept
        : registration{std::move(pages)}, asked{request.bytes}, allocation{request.ties} {}

    [[nodiscard]] std::size_t cost() const noexcept {
      return whole_pages(registration.covered, registration.page_size).size;
    }

    /// A guard on a neighbour in the same page could outlive this allocation, and keep its other pages registered.
    [[nodiscard]] bool serves(const pin_request& request) const noexcept {
      return allocation == request.ties || asked.contains(request.bytes);
    }

    pin_registration registration;
    address_range asked;
    const void* allocation;  ///< Only to compare with. Null for a span.
  };

  registrations() = default;
  registrations(const registrations&) = delete;
  registrations& operator=(const registrations&) = delete;
  ~registrations() = default;

  [[nodiscard]] std::size_t size() const noexcept { return by_age_.size(); }
  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }

  /// The entry that has all these bytes, which becomes the youngest; or null.
  [[nodiscard]] entry* find(address_range wanted) noexcept {
    const auto after = by_address_.upper_bound(wanted.address);
    if (after == by_address_.begin() || !std::prev(after)->registration.covered.contains(wanted)) return nullptr;
    entry& found = *std::prev(after);
    by_age_.splice(by_age_.end(), by_age_, by_age_.iterator_to(found));
    return &found;
  }

  /// It takes the place of those within it, and of the oldest beyond `limit`. It must not lie within another.
  void add(std::unique_ptr<entry> fresh, std::size_t limit) noexcept {
    const address_range covered = fresh->registration.covered;
    for (auto inside = by_address_.lower_bound(covered.address);
         inside != by_address_.end() && covered.contains(inside->registration.covered);) {
      drop(*inside++);
    }
    shrink_to(limit - fresh->cost());
    bytes_ += fresh->cost();
    by_address_.insert(*fresh);
    by_age_.push_back(*fresh.release());
  }

  void shrink_to(std::size_t limit) noexcept {
    while (bytes_ > limit) drop(by_age_.front());
  }

  /// A forked child leaves the entries alone, since another thread may have been changing them.
  void invalidate(address_range gone) noexcept override {
    if (process.forked()) return;
    const std::lock_guard lock{mutex};
    const auto after = by_address_.lower_bound(gone.end() < gone.address ? UINT64_MAX : gone.end());
    while (gone.size != 0 && after != by_address_.begin() &&
           std::prev(after)->registration.covered.end() > gone.address) {
      drop(*std::prev(after));
    }
  }

  const process_stamp process;
  std::mutex mutex;

 private:
  struct start_of {
    using type = std::uint64_t;
    type operator()(const entry& each) const noexcept { return each.registration.covered.address; }
  };

  void drop(entry& old) noexcept {
    bytes_ -= old.cost();
    by_address_.erase(by_address_.iterator_to(old));
    by_age_.erase(by_age_.iterator_to(old));
    delete &old;
  }

  std::size_t bytes_ = 0;
  boost::intrusive::list<entry> by_age_;

  /// No entry lies within another, so their ends are in order too.
  boost::intrusive::set<entry, boost::intrusive::key_of_value<start_of>> by_address_;
};

}  // namespace hawser::detail
