#pragma once

#include <cstdint>
#include <type_traits>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/entry.hpp>

namespace hawser::detail::gpu {

/// Issues a plan's grids to a vendor's stream.
template <class Api, class Plan>
struct planned_launch {
  void operator()(typename Api::stream stream) {
    plan.for_each_grid(
        [stream]<class Body>(Body& body, const sizes& blocks, const sizes& threads, std::uint32_t shared) {
          void* argument = &body;
          check<Api>(Api::launch({entry_of<Api, Body>(), blocks, threads, shared, &argument}, stream), "launch");
        });
  }

  template <class Visit>
  static void for_each_entry(Visit visit) {
    Plan::for_each_body([&visit]<class Body>(std::type_identity<Body> /*body*/) { visit(entry_of<Api, Body>()); });
  }

  Plan plan;
};

}  // namespace hawser::detail::gpu
