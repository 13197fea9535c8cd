#pragma once

// From a dispatch's kernel object to its name, and from that to its twin. All of it is thread-safe.

#include <string>
#include <string_view>

#include "common.hpp"
#include "engine.hpp"

namespace standin {

/// Empty if it is unknown.
[[nodiscard]] std::string kernel_name(const engine& hardware, u64 kernel_object);

/// 0 if it is unknown.
[[nodiscard]] u32 kernarg_size(const engine& hardware, u64 kernel_object);

void add_twin(const char* name, rig::twin function);
[[nodiscard]] rig::twin find_twin(const std::string& name);

/// Whether it is one of those that ROCr and HIP launch themselves.
[[nodiscard]] inline bool is_runtime_kernel(std::string_view name) {
  return name.starts_with("rocr.") || name.starts_with("__amd_rocclr_");
}

}  // namespace standin
