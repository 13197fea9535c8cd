#pragma once

#include <memory>
#include <source_location>
#include <string>
#include <vector>

#include <hawser/device/device.hpp>
#include <hawser/queue/argument.hpp>
#include <hawser/queue/command_kind.hpp>
#include <hawser/queue/detail/declared_access.hpp>
#include <hawser/sync/detail/tracked.hpp>

namespace hawser {

/// One of the commands in a graph.
struct graph_step {
  command_kind kind = command_kind::launch;
  std::string name;
  std::source_location where;
};

namespace detail {

/// How a backend that has no `recording` of its own keeps a graph's commands.
template <class B>
class plain_recording;

template <class B>
struct recording_of {
  using type = plain_recording<B>;
};

template <class B>
  requires requires { typename B::recording; }
struct recording_of<B> {
  using type = typename B::recording;
};

/// One of a graph's allocations, which an argument that names it keeps.
struct kept_buffer {
  template <class Argument>
  explicit kept_buffer(const Argument& source)
      : argument{std::make_shared<const Argument>(source)},
        allocation{internals::state_of(source)},
        has_cpu_syncs{[](const void* same) {
          auto* const memory = internals::state_of(*static_cast<const Argument*>(same));
          return std::same_as<typename Argument::kind_type, uncached_t> ||
                 (memory != nullptr && memory->syncs() != nullptr);
        }} {}

  std::shared_ptr<const void> argument;
  const void* allocation;
  bool (*has_cpu_syncs)(const void*);  ///< It may become a dma-buf after it is recorded.
};

/// What a graph is on every backend.
struct graph_outline : tracked {
  std::vector<graph_step> steps;
  std::vector<declared_access> accesses;  ///< What the steps come to, as one command.
  std::vector<buffer_access> shown;       ///< The same, for interceptors.
  std::vector<kept_buffer> buffers;
  bool has_calls = false;
};

/// What the copies of a graph share. It does not change once it is recorded, and lasts until its replays have ended.
template <class B>
struct graph_state final : deferred_delete<graph_outline> {
  explicit graph_state(const device<B>& dev) : home{dev}, recording{*dev.context()} {}

  device<B> home;
  typename recording_of<B>::type recording;
};

}  // namespace detail
}  // namespace hawser
