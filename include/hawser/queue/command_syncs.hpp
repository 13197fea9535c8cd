#pragma once

#include <concepts>
#include <memory>

#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/internals.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/observer.hpp>
#include <hawser/os/recycled.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>

namespace hawser {

/// For authors of backends: the syncs around the CPU's work on a command's buffers, where those are not coherent.
///
/// It borrows the buffers, which the queue keeps until the command has completed. Each sync that began is ended,
/// whatever throws.
class command_syncs : public detail::recycled {
 public:
  /// The syncs of a command, or null if it needs none. The buffers that `Viewer` reaches as its own device's get none.
  template <viewer Viewer = cpu_view, any_command Command>
  [[nodiscard]] static std::unique_ptr<command_syncs> of(const Command& command) {
    command_syncs* made = nullptr;
    for_each_buffer(command, [&made]<class Argument>(const Argument& argument) {
      if (device_command<Command> || std::derived_from<typename Argument::backend_type, Viewer>) return;
      auto* const source = detail::internals::state_of(argument);
      detail::cache_syncs* const syncs = source != nullptr ? source->syncs() : nullptr;
      if (syncs == nullptr && !std::same_as<typename Argument::kind_type, uncached_t>) [[likely]]
        return;
      // Even `out` fetches the old contents, since a function need not write every element.
      constexpr bool writes_all = Command::kind == command_kind::copy || Command::kind == command_kind::fill;
      const bool keeps_mode = Argument::mode == access_mode::read || (writes_all && !argument.layout().has_gaps());
      made = add(made, syncs, argument.access(), keeps_mode ? Argument::mode : access_mode::read_write,
                 detail::name_of(Command::kind));
    });
    return std::unique_ptr<command_syncs>{made};
  }

  command_syncs(const command_syncs&) = delete;
  command_syncs& operator=(const command_syncs&) = delete;

  /// Ends the syncs that are still open. It is out of line, so that the usual null pointer costs one branch.
  [[gnu::noinline]] ~command_syncs() = default;

  /// Lets the CPU see what devices wrote.
  void begin() {
    for (command_syncs* each = this; each != nullptr; each = each->next_.get())
      each->synced_.begin(each->syncs_, each->use_);
    detail::device_barrier();
  }

  /// Lets devices see what the CPU wrote.
  void end() {
    detail::device_barrier();
    for (command_syncs* each = this; each != nullptr; each = each->next_.get()) each->synced_.end();
  }

 private:
  command_syncs(detail::cache_syncs* syncs, const detail::memory_use& use) noexcept : syncs_{syncs}, use_{use} {}

  /// Takes over the list that starts at `first`, which may be null, and returns it with one more. Writers come first,
  /// since a reader of what they have fetched needs no sync.
  [[gnu::noinline]] static command_syncs* add(command_syncs* first, detail::cache_syncs* syncs,
                                              const buffer_access& access, access_mode mode, const char* call) {
    std::unique_ptr<command_syncs> list{first};
    std::unique_ptr<command_syncs> made{new command_syncs{syncs, {access.range, mode, {call, access.where}}}};
    std::unique_ptr<command_syncs>* place = &list;
    while (*place && (mode == access_mode::read || (*place)->use_.writes())) place = &(*place)->next_;
    made->next_ = std::move(*place);
    *place = std::move(made);
    return list.release();
  }

  std::unique_ptr<command_syncs> next_;  ///< For the next buffer. First, so that the syncs end in order.
  detail::cache_syncs* syncs_;           ///< Null for uncached memory, which needs only the barriers.
  detail::memory_use use_;
  detail::synced_use synced_;
};

}  // namespace hawser
