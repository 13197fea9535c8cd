#pragma once

// Gives each of the library's kernels a twin on the rig, which runs the kernel's own body on the real argument block,
// for every thread of the real grid. Include it first, as with `-include`. On a real GPU it does nothing.

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <hawser/backend/gpu/entry.hpp>

#include "rig.hpp"

// NOLINTBEGIN(*-naming)
extern "C" [[gnu::weak]] void AnnotateIgnoreReadsBegin(const char* file, int line);
extern "C" [[gnu::weak]] void AnnotateIgnoreReadsEnd(const char* file, int line);
// NOLINTEND(*-naming)

namespace twins {

namespace gpu = hawser::detail::gpu;

/// ThreadSanitizer cannot see how HIP orders a kernel, so it is told to overlook this thread's accesses meanwhile.
struct as_a_gpu {
  as_a_gpu() { tell(AnnotateIgnoreReadsBegin); }
  as_a_gpu(const as_a_gpu&) = delete;
  as_a_gpu& operator=(const as_a_gpu&) = delete;
  ~as_a_gpu() { tell(AnnotateIgnoreReadsEnd); }

  static void tell(void (*function)(const char*, int)) {
    if (function != nullptr) function(__FILE__, __LINE__);
  }
};

/// Calls `visit` for each thread of a block, the last first, so that a body that relies on their order fails.
template <class Visit>
void for_each_thread(const rig::launch& launch, const std::array<std::uint32_t, 3>& block, Visit visit) {
  const auto [width, height, depth] = launch.workgroup;
  for (std::uint32_t z = depth; z-- != 0;) {
    for (std::uint32_t y = height; y-- != 0;) {
      for (std::uint32_t x = width; x-- != 0;)
        visit(gpu::position{{block[0], width, x}, {block[1], height, y}, {block[2], depth, z}});
    }
  }
}

template <class Body>
void run_block(const rig::launch& launch, const Body& body, const std::array<std::uint32_t, 3>& block) {
  if constexpr (gpu::phased<Body>) {
    typename Body::shared memory;  // NOLINT(*-member-init)
    std::memset(&memory, 0xA5, sizeof memory);
    for (std::uint32_t phase = 0; phase < body.phases(); ++phase)
      for_each_thread(launch, block, [&](const gpu::position& at) { body(at, phase, memory); });
  } else {
    for_each_thread(launch, block, [&body](const gpu::position& at) { body(at); });
  }
}

/// The CPU cannot use the GPU's addresses, so each word of the arguments that is one is translated.
template <class Body>
void run(rig::launch& launch) {
  const as_a_gpu unseen;
  alignas(Body) auto block = launch.arguments<std::array<std::byte, sizeof(Body)>>();
  for (std::size_t at = 0; at + sizeof(void*) <= block.size(); at += sizeof(void*)) {
    std::uint64_t word = 0;
    std::memcpy(&word, &block[at], sizeof word);
    if (void* const found = launch.translate(word))
      std::memcpy(&block[at], static_cast<const void*>(&found), sizeof found);
  }
  const auto& body = *reinterpret_cast<const Body*>(block.data());
  for (std::uint32_t z = 0; z < launch.grid[2] / launch.workgroup[2]; ++z) {
    for (std::uint32_t y = 0; y < launch.grid[1] / launch.workgroup[1]; ++y) {
      for (std::uint32_t x = 0; x < launch.grid[0] / launch.workgroup[0]; ++x) run_block(launch, body, {x, y, z});
    }
  }
}

}  // namespace twins

namespace hawser::detail::gpu {

/// Takes the place of the library's own, since it is more constrained.
template <class Api, class Body>
  requires std::is_class_v<Body>
[[nodiscard]] const void* entry_of() noexcept {
  [[maybe_unused]] static const bool added =
      rig::add_twin(__builtin_get_device_side_mangled_name(run<Api, Body>), twins::run<Body>);
  return reinterpret_cast<const void*>(&run<Api, Body>);
}

}  // namespace hawser::detail::gpu
