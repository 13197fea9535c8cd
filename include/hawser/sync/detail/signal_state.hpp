#pragma once

#include <memory>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/device.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/detail/remote_counter.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/timeline_view.hpp>

namespace hawser::detail {

/// What the copies of a signal share: the timeline and, as a rule, the right to advance it. Points hold only the
/// former.
class signal_state {
 public:
  /// For a shared signal, `right` is this process's right to advance `remote`, and null if it has none.
  template <class B>
  explicit signal_state(const device<B>& dev, std::shared_ptr<remote_counter> remote = nullptr,
                        std::shared_ptr<const void> right = nullptr)
      : device_{dev.context()}, timeline_{detail::timeline::make(std::move(remote))}, right_{std::move(right)} {
    timeline_->context().calls = calls_of(internals::state_of(dev));
    if constexpr (requires { dev.context()->on_signal(timeline_view{}); }) {
      dev.context()->on_signal(internals::make<timeline_view>(timeline_.get()));
    }
  }

  signal_state(const signal_state&) = delete;
  signal_state& operator=(const signal_state&) = delete;

  ~signal_state() {
    right_.reset();
    // In a forked child the watchers are the parent's, and so are the descriptors that they would make readable.
    if (timeline_->references().count() == 1 || timeline_->context().process.inherited()) return;
    if (timeline_->remote() != nullptr) {
      timeline_->catch_up();
    } else {
      timeline_->fail(abandoned_at(timeline_->value()));
    }
  }

  [[nodiscard]] const timeline_ptr& timeline() const noexcept { return timeline_; }
  [[nodiscard]] bool may_advance() const noexcept { return timeline_->remote() == nullptr || right_ != nullptr; }

 private:
  std::shared_ptr<const void> device_;
  timeline_ptr timeline_;
  std::shared_ptr<const void> right_;
};

/// Leads argument-dependent lookup to `make_shared_signal`, which only `<hawser/ipc.hpp>` declares.
struct with_ipc {};

}  // namespace hawser::detail
