#pragma once

#include <cstdint>
#include <exception>
#include <source_location>
#include <utility>

#include <hawser/base/call_site.hpp>
#include <hawser/base/error.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

[[nodiscard, gnu::cold]] inline std::exception_ptr under_own_guard(const call_site& command,
                                                                   std::source_location guard) {
  return make_error(errc::invalid_argument, text_of(command),
                    " writes bytes whose syncs overlap those of the guard at ", line_of(guard),
                    ", which the same thread has open; end the guard first");
}

/// Fails a command that would start while its submitter's guard is still open.
class guard_check final : completion_callback {
 public:
  /// Returns a timeline that goes to 1, or fails, when the queue's commands up to `ticket` have ended.
  [[nodiscard, gnu::cold]] static timeline_ptr after(ledger& queue, std::uint64_t ticket, timeline_ptr guard_end,
                                                     std::exception_ptr failure) {
    timeline_ptr verdict = timeline::make();
    auto* const made = new guard_check{verdict, std::move(guard_end), std::move(failure)};
    if (!queue.defer(*made, ticket)) made->run(*made);
    return verdict;
  }

 private:
  guard_check(timeline_ptr verdict, timeline_ptr guard_end, std::exception_ptr failure) noexcept
      : verdict_{std::move(verdict)}, guard_end_{std::move(guard_end)} {
    failure_ = std::move(failure);
    run = [](completion_callback& due) noexcept {
      auto& self = static_cast<guard_check&>(due);
      self.guard_end_->passed(1) ? self.verdict_->publish(1) : self.verdict_->fail(self.failure_);
      delete &self;
    };
  }

  timeline_ptr verdict_;
  timeline_ptr guard_end_;
  std::exception_ptr failure_;
};

}  // namespace hawser::detail
