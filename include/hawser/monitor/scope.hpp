#pragma once

#include <memory>
#include <string_view>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/monitor/detail/recorder.hpp>

namespace hawser {

/// The calling thread's stay in a region, until it is destroyed or closed. Move-only, and may outlive its monitor.
class [[nodiscard]] region_scope {
 public:
  /// Takes over the visit, and leaves the other scope closed.
  region_scope(region_scope&&) noexcept = default;

  /// Ends this visit, and takes over the other.
  region_scope& operator=(region_scope&& other) noexcept {
    const region_scope previous = std::move(*this);
    recorder_ = std::move(other.recorder_);
    visit_ = other.visit_;
    return *this;
  }

  ~region_scope() { close(); }

  /// Ends the visit early.
  void close() noexcept {
    if (const std::shared_ptr<detail::monitoring::recorder> open = std::move(recorder_)) {
      open->quietly([this](detail::monitoring::records& all) {
        all.places.close(visit_);
        all.devices.settle_if_due();
      });
    }
  }

 private:
  friend detail::internals;

  region_scope(const std::shared_ptr<detail::monitoring::recorder>& target, std::string_view name) {
    const auto* const thread = target->clock();
    if (thread == nullptr) return;
    visit_ = target->with(
        [&](detail::monitoring::records& all) { return all.places.open(name, *thread, target->enabled()); });
    recorder_ = target;
  }

  std::shared_ptr<detail::monitoring::recorder> recorder_;
  detail::monitoring::regions::handle visit_;
};

/// Marks the calling thread as not useful while it lives. They nest, and the outermost counts. Destroy it on its
/// thread.
class [[nodiscard]] call_scope {
 public:
  call_scope(const call_scope&) = delete;
  call_scope& operator=(const call_scope&) = delete;

  ~call_scope() {
    if (thread_) recorder_->leave(*thread_, name_, name_);
  }

 private:
  friend detail::internals;

  call_scope(std::shared_ptr<detail::monitoring::recorder> target, detail::monitoring::phase kind, const char* name)
      : recorder_{std::move(target)}, name_{name} {
    if (const auto* const thread = recorder_->clock()) {
      thread_ = *thread;
      thread_->enter(kind, recorder_->enabled());
    }
  }

  std::shared_ptr<detail::monitoring::recorder> recorder_;
  std::shared_ptr<detail::monitoring::thread_clock> thread_;
  const char* name_;
};

}  // namespace hawser
