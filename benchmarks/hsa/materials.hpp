#pragma once

#include <cstdint>

#include <hawser/aql.hpp>
#include <hawser/backend/hsa.hpp>
#include <hawser/memory/allocate.hpp>

#include "batches.hpp"

/// What a contender needs before it can submit anything. Making it is not timed.
struct materials {
  using backend = hawser::hsa_backend;

  static constexpr std::int64_t plenty = std::int64_t{1} << 62;

  /// A dispatch that counts down `countdown`.
  [[nodiscard]] hawser::aql::kernel_dispatch_packet dispatch(void* kernarg) const {
    return {.workgroup_size = {64, 1, 1},
            .grid_size = {64, 1, 1},
            .kernel_object = kernel_object,
            .kernarg_address = kernarg,
            .completion_signal = completion};
  }

  /// Waits for the packets that `submit(packet)` was given.
  template <class Submit>
  void drain(Submit submit) const {
    const hawser::aql::counting_signal done{dev, 1};
    submit(hawser::aql::barrier_and_packet{.completion_signal = done.native()});
    done.wait();
  }

  void drain_by_hand(hsa_queue_t* queue) const {
    drain([queue](const hawser::aql::packet& packet) { submit_by_hand(queue, packet); });
  }

  hawser::device<backend> dev;
  hawser::hsa::kernel kernel = hawser::hsa::code_object{dev, code_path()}.kernel("scale");
  hawser::buffer<float, backend, hawser::device_local_t> values = allocate<float>(dev, 64, hawser::device_local);
  hawser::buffer<scale_arguments, backend, hawser::uncached_t> arguments =
      allocate<scale_arguments>(dev, ring_size, hawser::uncached);
  hawser::aql::counting_signal<backend> countdown{dev, plenty};
  std::uint64_t kernel_object = kernel.native();
  hawser::aql::signal_handle completion = countdown.native();
};
