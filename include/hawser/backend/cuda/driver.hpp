#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <array>
#include <atomic>
#include <cstddef>

namespace hawser::detail::cuda {

/// A function of the driver's that the runtime has no counterpart to. The runtime finds it, so that programs do not
/// link libcuda and start where there is none.
template <class Function>
class driver_call {
 public:
  explicit driver_call(const char* name) noexcept {
    constexpr unsigned oldest_version = 12'000;
    void* found = nullptr;
    if (::cudaGetDriverEntryPointByVersion(name, &found, oldest_version, cudaEnableLegacyStream, nullptr) ==
        cudaSuccess)
      function_ = reinterpret_cast<Function*>(found);
  }

  /// The two APIs number their errors alike.
  template <class... Args>
  cudaError_t operator()(Args... args) const noexcept {
    if (function_ == nullptr) return cudaErrorNotSupported;
    CUresult result = function_(args...);
    // A thread has no context until the runtime has needed one.
    if (int ordinal = 0; result == CUDA_ERROR_INVALID_CONTEXT && ::cudaGetDevice(&ordinal) == cudaSuccess &&
                         ::cudaSetDevice(ordinal) == cudaSuccess) {
      result = function_(args...);
    }
    return static_cast<cudaError_t>(result);
  }

 private:
  Function* function_ = nullptr;
};

/// The context that the runtime uses for a device, which stays open from then on; null on failure. Thread-safe.
[[nodiscard]] inline CUcontext primary_context(int ordinal) noexcept {
  static const driver_call<decltype(::cuDeviceGet)> get_device{"cuDeviceGet"};
  static const driver_call<decltype(::cuDevicePrimaryCtxRetain)> retain{"cuDevicePrimaryCtxRetain"};
  static constinit std::array<std::atomic<CUcontext>, 256> known{};
  std::atomic<CUcontext>& entry = known[static_cast<std::size_t>(ordinal) % known.size()];
  CUcontext found = entry.load();
  if (CUdevice device = 0;
      found == nullptr && get_device(&device, ordinal) == cudaSuccess && retain(&found, device) == cudaSuccess)
    entry.store(found);
  return found;
}

}  // namespace hawser::detail::cuda
