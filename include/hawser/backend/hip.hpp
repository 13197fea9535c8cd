#pragma once

#include <string_view>

#include <hawser/backend/gpu/backend.hpp>
#include <hawser/backend/hip/api.hpp>

namespace hawser {

/// AMD's GPUs through HIP, from ROCm 5.2 on. Link with `-lamdhip64`.
///
/// A file that launches functors or reduces needs hipcc or `clang++ -x hip`. Any other builds with any compiler.
struct hip_backend : detail::gpu::backend<hip_backend, detail::hip::api> {
  static constexpr std::string_view name = "hip";
};

static_assert(detail::gpu::complete_backend<hip_backend>);

}  // namespace hawser
