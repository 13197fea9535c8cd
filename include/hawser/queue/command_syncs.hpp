#pragma once

#include <concepts>
#include <memory>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/memory/observer.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>

namespace hawser {

/// For authors of backends: the syncs around the CPU's work on a command's buffers, where those are not coherent.
///
/// It borrows the buffers, which the queue keeps until the command has completed. Each sync that began is ended,
/// whatever throws.
class command_syncs {
 public:
  /// Null if the command needs none. The buffers that `Viewer` reaches as its own device's get none.
  template <viewer Viewer = cpu_view, any_command Command>
  [[nodiscard]] static std::unique_ptr<command_syncs> of(const Command& command) {
    command_syncs* made = nullptr;
    for_each_buffer(command, [&made]<class Argument>(const Argument& argument) {
      if (std::derived_from<typename Argument::backend_type, Viewer>) return;
      auto* const source = detail::internals::state_of(argument);
      if (detail::cache_syncs* const syncs = source != nullptr ? source->syncs() : nullptr) [[unlikely]]
        made = append(made, syncs, argument.access(), detail::name_of(Command::kind));
    });
    return std::unique_ptr<command_syncs>{made};
  }

  command_syncs(const command_syncs&) = delete;
  command_syncs& operator=(const command_syncs&) = delete;

  /// Out of line, so that the usual null pointer costs one branch.
  [[gnu::noinline]] ~command_syncs() = default;

  /// Lets the CPU see what devices wrote.
  void begin() {
    for (command_syncs* each = this; each != nullptr; each = each->next_.get()) {
      each->access_ = {each->syncs_, each->range_, each->mode_, each->from_};
    }
  }

  /// Lets devices see what the CPU wrote.
  void end() {
    for (command_syncs* each = this; each != nullptr; each = each->next_.get()) each->access_.end();
  }

 private:
  /// Even `out` fetches the old contents, since a function need not write every element.
  command_syncs(detail::cache_syncs* syncs, const buffer_access& access, const char* call) noexcept
      : syncs_{syncs},
        range_{access.range},
        mode_{access.mode == access_mode::read ? access.mode : access_mode::read_write},
        from_{call, access.where} {}

  /// Takes over the list that starts at `first`, which may be null, and returns it with one more at its end.
  [[gnu::noinline]] static command_syncs* append(command_syncs* first, detail::cache_syncs* syncs,
                                                 const buffer_access& access, const char* call) {
    std::unique_ptr<command_syncs> list{first};
    std::unique_ptr<command_syncs>* tail = &list;
    while (*tail) tail = &(*tail)->next_;
    tail->reset(new command_syncs{syncs, access, call});  // NOLINT(modernize-make-unique): the constructor is private
    return list.release();
  }

  std::unique_ptr<command_syncs> next_;  ///< For the next buffer. First, so that the syncs end in order.
  detail::cache_syncs* syncs_;
  byte_range range_;
  access_mode mode_;
  call_site from_;
  detail::cpu_access access_;
};

}  // namespace hawser
