#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/base/detail/internals.hpp>
#include <hawser/monitor/detail/recorder.hpp>
#include <hawser/queue/command.hpp>
#include <hawser/queue/concepts.hpp>

namespace hawser {

/// Reports a proxy queue's commands to a monitor, which it may outlive. List it last, so that it sees what the other
/// interceptors make of them.
class monitor_interceptor {
 public:
  static constexpr bool concurrent = true;  ///< A proxy needs no lock for it.

  /// Records the submission, and passes the command on with a stopwatch.
  template <any_command Command, std::invocable<Command> Next>
  void operator()(Command command, Next next) const {
    if (recorder_->enabled()) [[unlikely]]
      return record(std::move(command), next);
    next(std::move(command));
  }

 private:
  friend detail::internals;

  static constexpr bool follows_its_queue = true;

  /// A submission, from before the queue has it until after.
  class passage {
   public:
    passage(const monitor_interceptor& owner, detail::monitoring::submission command) : owner_{&owner} {
      if (!owner.track_)
        detail::throw_error(errc::invalid_argument, "monitor: list its interceptor in a proxy_queue itself");
      const auto* const thread = owner.recorder_->clock();
      thread_ = thread != nullptr ? thread->get() : nullptr;
      command.thread = thread_ != nullptr ? thread_->id() : 0;
      command.when.begin = thread_ != nullptr ? thread_->enter(detail::monitoring::phase::runtime, true) : now();
      try {
        entry_ = &owner.track_->begin(command, due_);
      } catch (...) {
        if (thread_ != nullptr) thread_->leave();
        throw;
      }
    }

    passage(const passage&) = delete;
    passage& operator=(const passage&) = delete;

    /// Collecting is part of the call, so that it does not count as useful.
    ~passage() {
      if (due_) [[unlikely]]
        owner_->recorder_->quietly([this](detail::monitoring::records& all) { all.devices.collect(*owner_->track_); });
      const detail::monitoring::instant left = thread_ != nullptr ? thread_->leave().end : 0;
      const detail::monitoring::instant end = left != 0 ? left : now();
      for (detail::monitoring::track::entry* const each : steps_) {
        if (each != nullptr) detail::monitoring::track::end(*each, each->command.when.begin, ticket);
      }
      detail::monitoring::track::end(*entry_, end, ticket);
    }

    /// Adds a command that is part of this one, and returns its stopwatch.
    [[nodiscard]] const stopwatch& add_step(std::string_view name, const graph_step& step) {
      detail::monitoring::submission inner = entry_->command;
      inner.name = name;
      inner.where = step.where;
      inner.kind = step.kind;
      bool due = false;
      steps_.push_back(nullptr);
      steps_.back() = &owner_->track_->begin(inner, due);
      due_ |= due;
      return steps_.back()->watch;
    }

    [[nodiscard]] const stopwatch& watch() const noexcept { return entry_->watch; }

    std::uint64_t ticket = detail::unreachable;

   private:
    [[nodiscard]] detail::monitoring::instant now() const noexcept {
      return thread_ != nullptr ? thread_->now() : detail::monitoring::right_now();
    }

    const monitor_interceptor* owner_;
    detail::monitoring::thread_clock* thread_ = nullptr;
    detail::monitoring::track::entry* entry_ = nullptr;
    std::vector<detail::monitoring::track::entry*> steps_;
    bool due_ = false;
  };

  monitor_interceptor(std::shared_ptr<detail::monitoring::recorder> target, std::string_view name)
      : recorder_{std::move(target)}, name_{name} {}

  /// A device that cannot time its commands would seem idle, so it does not compile.
  template <class Queue>
    requires timing_backend<typename Queue::backend_type>
  void follow(const Queue& queue) {
    const auto& engine = detail::internals::live_state_of(queue, "monitor");
    const device_info device{.backend = std::string{Queue::backend_type::name},
                             .name = engine.context->name(),
                             .uuid = engine.context->uuid()};
    const std::string& name = name_.empty() ? engine.ledger->errors.name() : name_;
    track_ = recorder_->with(
        [&](detail::monitoring::records& all) { return all.devices.follow(device, engine.ledger, name); });
  }

  /// Has the monitor's stopwatch hand its times on to the program's.
  static void pass_times_on(const stopwatch& ours, const stopwatch& theirs) noexcept {
    const auto& state = detail::internals::state_of(ours);
    const std::lock_guard lock{state->lock};
    state->also = detail::internals::state_of(theirs);
  }

  /// A label and a compiled kernel's name are borrowed. The others are static.
  template <class Command>
  [[nodiscard]] std::string_view lasting_name(const Command& command) const {
    if constexpr (Command::kind == command_kind::marker || grid_command<Command>) {
      return recorder_->with([&command](detail::monitoring::records& all) { return all.traced.keep(command.name()); });
    } else {
      return command.name();
    }
  }

  /// Waits, signals and markers are not timed, which on a GPU would change how they run. A replay's steps are.
  template <class Command, class Next>
  [[gnu::noinline]] void record(Command command, Next next) const {
    constexpr command_kind kind = Command::kind;
    passage through{*this, {.name = lasting_name(command), .where = command.where(), .when = {}, .kind = kind}};
    if constexpr (kind == command_kind::wait || kind == command_kind::signal || kind == command_kind::marker) {
      through.ticket = next(std::move(command)).value();
    } else if constexpr (kind == command_kind::replay) {
      std::vector<stopwatch> watches;
      for (const graph_step& each : command.steps()) {
        const std::string_view name =
            recorder_->with([&each](detail::monitoring::records& all) { return all.traced.keep(each.name); });
        const stopwatch& watch = through.add_step(name, each);
        if (watches.size() < command.watches.size()) pass_times_on(watch, command.watches[watches.size()]);
        watches.push_back(watch);
      }
      command.watches = std::move(watches);
      through.ticket = next(std::move(command)).value();
    } else if constexpr (timed_command<Command>) {
      pass_times_on(through.watch(), command.watch);
      command.watch = through.watch();
      through.ticket = next(std::move(command)).value();
    } else {
      through.ticket = next(command::timed<Command>{std::move(command), through.watch()}).value();
    }
  }

  std::shared_ptr<detail::monitoring::recorder> recorder_;
  std::shared_ptr<detail::monitoring::track> track_;
  std::string name_;
};

}  // namespace hawser
