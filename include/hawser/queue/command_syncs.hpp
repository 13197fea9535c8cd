#pragma once

#include <concepts>
#include <memory>
#include <vector>

#include <hawser/base/detail/internals.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/queue/detail/command_base.hpp>

namespace hawser::detail::host {

/// The syncs around one command's use of buffers that are not coherent. Each that began is ended, whatever throws.
class brackets {
 public:
  /// Null if the command needs none. The buffers of backend `Except` get none.
  template <class Except = void, class Command>
  [[nodiscard]] static std::unique_ptr<brackets> of(const Command& command) {
    std::unique_ptr<brackets> made;
    for_each_buffer(command, [&made]<class Argument>(const Argument& argument) {
      if (std::derived_from<typename Argument::backend_type, Except>) return;
      auto* const source = internals::state_of(argument);
      if (cache_syncs* const syncs = source != nullptr ? source->syncs() : nullptr) [[unlikely]]
        add(made, syncs, argument.access(), detail::name_of(Command::kind));
    });
    return made;
  }

  void begin() {
    for (entry& each : entries_) each.access = {each.syncs, each.range, each.mode, each.from};
  }

  void end() {
    for (entry& each : entries_) each.access.end();
  }

 private:
  struct entry {
    cache_syncs* syncs;
    byte_range range;
    access_mode mode;
    site from;
    cpu_access access{};
  };

  /// Even `out` fetches the old contents, since a function need not write every element.
  [[gnu::noinline]] static void add(std::unique_ptr<brackets>& to, cache_syncs* syncs, const buffer_access& access,
                                    const char* call) {
    if (!to) to = std::make_unique<brackets>();
    const access_mode mode = access.mode == access_mode::read ? access.mode : access_mode::read_write;
    to->entries_.push_back({.syncs = syncs, .range = access.range, .mode = mode, .from = {call, access.where}});
  }

  std::vector<entry> entries_;
};

}  // namespace hawser::detail::host
