#pragma once

#include <memory>
#include <optional>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/device.hpp>
#include <hawser/ipc/detail/attachments.hpp>
#include <hawser/ipc/detail/holder.hpp>
#include <hawser/ipc/detail/signal_page.hpp>
#include <hawser/ipc/detail/watcher_pool.hpp>
#include <hawser/memory/detail/shared_object.hpp>
#include <hawser/sync/detail/counter.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// What the copies of a signal share: the timeline and, as a rule, the right to advance it. Points hold only the
/// former.
class signal_state {
 public:
  explicit signal_state(std::shared_ptr<const void> device) : device_{std::move(device)}, line_{timeline::make()} {}

  signal_state(const char* call, std::shared_ptr<const void> device, std::shared_ptr<signal_page> page, bool advances)
      : device_{std::move(device)}, line_{timeline::make(std::move(page))}, may_advance_{advances} {
    if (advances) holder_.emplace(call, *line_->page());
  }

  signal_state(const signal_state&) = delete;
  signal_state& operator=(const signal_state&) = delete;

  ~signal_state() {
    holder_.reset();
    // In a forked child the watchers are the parent's, and so are the descriptors that they would make readable.
    if (line_->unshared() || line_->process().inherited()) return;
    if (line_->page() != nullptr) {
      line_->catch_up();
    } else {
      line_->fail(abandoned_at(line_->value()));
    }
  }

  /// The state of a shared signal on `dev`, which is made only if the device has none.
  template <class B>
  [[nodiscard]] static std::shared_ptr<const signal_state> attach(const char* call, const device<B>& dev,
                                                                  const shared_object& object, bool advances) {
    using role = attachments::role;
    attachments& table = internals::attachments_of(dev);
    const auto identity = identity_of(object);
    const auto relays = table.obtain(role::relay_crew, {}, [] { return std::make_shared<relay_crew>(); });
    const auto page =
        table.obtain(role::signal_page, identity, [&] { return std::make_shared<signal_page>(call, object, relays); });
    return table.obtain(advances ? role::signal_holder : role::signal_observer, identity, [&] {
      auto made = std::make_shared<signal_state>(call, internals::state_of(dev), page, advances);
      made->introduce(dev);
      return made;
    });
  }

  template <class B>
  [[nodiscard]] static std::shared_ptr<const signal_state> make_shareable(const device<B>& dev) {
    const shared_object object{.source = make_origin("signal", dev, "", signal_layout::size),
                               .exported = {.file = make_signal_file("signal"), .token = {}}};
    return attach("signal", dev, object, true);
  }

  /// Shows a new signal to those who watch its device, and to a backend that checks programs.
  template <class B>
  void introduce(const device<B>& dev) const {
    line_->set_calls(internals::calls_of(dev));
    if constexpr (inspects_memory<B>) internals::state_of(dev)->inspect(*line_);
  }

  [[nodiscard]] const timeline_ptr& line() const noexcept { return line_; }
  [[nodiscard]] bool may_advance() const noexcept { return may_advance_; }

 private:
  std::shared_ptr<const void> device_;
  timeline_ptr line_;
  bool may_advance_ = true;
  std::optional<holder> holder_;
};

}  // namespace hawser::detail
