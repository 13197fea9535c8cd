#pragma once

#include <atomic>
#include <cstdint>
#include <exception>
#include <memory>
#include <new>
#include <source_location>
#include <utility>

#include <hawser/sync/detail/generation.hpp>
#include <hawser/sync/detail/ledger.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/order_observer.hpp>
#include <hawser/sync/point.hpp>

namespace hawser::detail {

/// What a command waits for in place of an earlier one that is held by a signal. It opens when that command ends, but
/// can be withdrawn if the program turns out to mean the opposite order. Thread-safe.
class gate {
 public:
  /// The earlier command. Its queue may have used the same bytes in any command from `since` on.
  struct cause {
    generation_ptr queue;
    std::uint64_t ticket = 0;
    std::uint64_t since = 0;
    bool passes_failure = false;
    std::source_location where;
  };

  [[nodiscard, gnu::cold]] static std::shared_ptr<gate> make(cause earlier) {
    auto made = std::make_shared<gate>(std::move(earlier));
    if (timeline& source = made->cause_.queue->queue->timeline(); source.context().observer() != nullptr)
      made->own_->context().owned_observer = made->relay_ = new relay{source};
    if (!arm(made, made->cause_.ticket)) throw std::bad_alloc{};
    return made;
  }

  explicit gate(cause earlier) : cause_{std::move(earlier)} {}

  [[nodiscard]] point opening() const noexcept { return internals::make<point>(own_, std::uint64_t{1}); }
  [[nodiscard]] const cause& earlier() const noexcept { return cause_; }

  /// The ticket that it waits for now.
  [[nodiscard]] std::uint64_t target() const noexcept { return target_.load(); }
  [[nodiscard]] bool is_withdrawn() const noexcept { return target() != cause_.ticket; }

  /// Has it wait only for the uses before `ticket`. Returns false, and does not, if there is no memory.
  [[nodiscard]] static bool withdraw(const std::shared_ptr<gate>& self, std::uint64_t ticket) noexcept {
    return arm(self, self->cause_.since < ticket ? ticket - 1 : 0);
  }

 private:
  /// Tells the observer of the earlier command's queue who has waited for it.
  struct relay final : order_observer {
    explicit relay(timeline& to) noexcept : source{&to} {}

    void advancing(std::uint64_t /*value*/) noexcept override {}
    void seen(std::uint64_t /*value*/) noexcept override { source->context().observer()->seen(ticket.load()); }
    void announced(std::uint64_t /*value*/) noexcept override {}

    timeline_ptr source;
    std::atomic<std::uint64_t> ticket{0};
  };

  struct trigger : completion_callback {
    std::shared_ptr<gate> owner;
  };

  [[gnu::cold]] static bool arm(const std::shared_ptr<gate>& self, std::uint64_t ticket) noexcept {
    auto* const next = new (std::nothrow) trigger;
    if (next == nullptr) return false;
    next->owner = self;
    next->target = ticket;
    next->run = [](completion_callback& due) noexcept {
      static_cast<trigger&>(due).owner->open(due.target);
      delete &static_cast<trigger&>(due);
    };
    self->target_.store(ticket);
    if (!self->cause_.queue->queue->defer(*next, ticket)) next->run(*next);
    return true;
  }

  /// The first trigger decides.
  void open(std::uint64_t ticket) noexcept {
    if (is_decided_.exchange(true)) return;
    if (relay_ != nullptr) relay_->ticket.store(ticket);
    std::exception_ptr failure = cause_.passes_failure ? cause_.queue->points->error(ticket) : nullptr;
    if (failure) return own_->fail(std::move(failure));
    own_->publish(1);
  }

  cause cause_;
  timeline_ptr own_ = timeline::make();
  relay* relay_ = nullptr;  ///< Owned by `own_`.
  std::atomic<std::uint64_t> target_{0};
  std::atomic<bool> is_decided_{false};
};

using gate_ptr = std::shared_ptr<gate>;

}  // namespace hawser::detail
