#pragma once

#include <memory>
#include <vector>

#include <hawser/argument.hpp>
#include <hawser/detail/cache_syncs.hpp>
#include <hawser/detail/command_base.hpp>
#include <hawser/detail/internals.hpp>
#include <hawser/memory_backend.hpp>

namespace hawser::detail::host {

/// The syncs around one command's use of buffers that are not coherent. Each that began is ended, whatever throws.
class brackets {
 public:
  /// Null if the command needs none.
  template <class Command>
  [[nodiscard]] static std::unique_ptr<brackets> of(const Command& command) {
    std::unique_ptr<brackets> made;
    for_each_buffer(command, [&made](const auto& argument) {
      auto* const source = internals::state_of(argument);
      if (cache_syncs* const syncs = source != nullptr ? source->syncs() : nullptr) [[unlikely]]
        add(made, syncs, argument.access().range, argument.mode);
    });
    return made;
  }

  void begin() {
    for (entry& each : entries_) each.access = {each.syncs, each.range, each.mode};
  }

  void end() {
    for (entry& each : entries_) each.access.end();
  }

 private:
  struct entry {
    cache_syncs* syncs;
    byte_range range;
    access_mode mode;
    cpu_access access{};
  };

  /// Even `out` fetches the old contents, since a function need not write every element.
  [[gnu::noinline]] static void add(std::unique_ptr<brackets>& to, cache_syncs* syncs, byte_range range,
                                    access_mode mode) {
    if (!to) to = std::make_unique<brackets>();
    to->entries_.push_back(
        {.syncs = syncs, .range = range, .mode = mode == access_mode::read ? mode : access_mode::read_write});
  }

  std::vector<entry> entries_;
};

}  // namespace hawser::detail::host
