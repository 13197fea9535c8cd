#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <hawser/memory/detail/byte_span.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/os/recycled.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// A timeline that goes to 1 when this is destroyed.
class access_end {
 public:
  access_end() = default;
  access_end(const access_end&) = delete;
  access_end& operator=(const access_end&) = delete;

  ~access_end() {
    if (timeline_->context().process.forked()) return;
    if (order_observer* const told = timeline_->context().observer()) told->advancing(1);
    timeline_->publish(1);
  }

  [[nodiscard]] const timeline_ptr& timeline() const noexcept { return timeline_; }

 private:
  timeline_ptr timeline_ = detail::timeline::make();
};

/// A loan, or a guard or a host copy on memory that needs syncs, that has not ended. Guarded by its record's lock.
struct open_access : memory_use {
  [[nodiscard]] bool is_loan() const noexcept { return by == accessor::device; }

  /// What to wait for in order to come after it.
  [[nodiscard, gnu::cold]] const timeline_ptr& ending() {
    if (!end) {
      end = std::allocate_shared<access_end>(recycling<access_end>{});
      if (syncs != nullptr) syncs->introduce(*end->timeline());
    }
    return end->timeline();
  }

  /// Lets a device that is about to read see what the CPU has written so far.
  void flush() const {
    if (has_begun && writes() && !is_loan()) syncs->flush_guard(*this);
  }

  byte_span exact;
  byte_span covered;  ///< By its syncs.
  cache_syncs* syncs = nullptr;
  std::uint32_t thread = 0;
  bool has_begun = false;                 ///< It is no longer waiting for others.
  std::shared_ptr<const access_end> end;  ///< Null until somebody needs to know.

  /// The ends of the same thread's accesses that were open when it began. It went ahead of the commands that wait for
  /// those, so they must wait for it too.
  std::vector<std::shared_ptr<const access_end>> prolonged;

  open_access* next = nullptr;
};

}  // namespace hawser::detail
