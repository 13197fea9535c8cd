// conda-forge has HIP 6's library but not its headers, so the tests are built with those of HIP 5. Two constants that
// they use have other values in 6, and the linker's --wrap leads here to translate them.

#include <hawser/backend/hip/api.hpp>

// NOLINTBEGIN(*-reserved-identifier, cert-dcl*, *-naming)
extern "C" {

hipError_t __real_hipIpcOpenMemHandle(void** block, hipIpcMemHandle_t handle, unsigned flags);
hipError_t __real_hipPointerGetAttributes(hipPointerAttribute_t* found, const void* pointer);

hipError_t __wrap_hipIpcOpenMemHandle(void** block, hipIpcMemHandle_t handle, unsigned flags) {
  return __real_hipIpcOpenMemHandle(block, handle, flags == hipIpcMemLazyEnablePeerAccess ? 1 : 0);
}

/// In 6 the types are unregistered, host, device and managed, from 0.
hipError_t __wrap_hipPointerGetAttributes(hipPointerAttribute_t* found, const void* pointer) {
  const hipError_t status = __real_hipPointerGetAttributes(found, pointer);
  const int type = found->memoryType;
  found->memoryType = type == 1 ? hipMemoryTypeHost : hipMemoryTypeDevice;
  return status == hipSuccess && type == 0 ? hipErrorInvalidValue : status;
}
}
// NOLINTEND(*-reserved-identifier, cert-dcl*, *-naming)
