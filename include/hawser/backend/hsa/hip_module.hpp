#pragma once

#include <hip/hip_runtime.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <utility>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/hip/api.hpp>
#include <hawser/backend/hsa/elf.hpp>
#include <hawser/backend/hsa/gpu.hpp>
#include <hawser/backend/hsa/hip_numbering.hpp>
#include <hawser/backend/hsa/loaded_code.hpp>
#include <hawser/backend/hsa/metadata.hpp>

// Finds a kernel among the code that HIP has loaded for a file of the program. Only for HIP's compilers.
//
// A name is not enough, since two files may each have a functor of one name in an unnamed namespace. So each file has
// an anchor. HIP gives its address, and the loader tells which executable that lies in.

namespace hawser::detail::hsa {

/// It must be `static`: HIP aborts on a variable template of a local type.
[[maybe_unused]] static __device__ char anchor = 0;

/// The loader's functions are not exported.
[[nodiscard]] inline hsa_ven_amd_loader_1_01_pfn_t loader_functions() {
  hsa_ven_amd_loader_1_01_pfn_t table{};
  check(::hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof table, &table),
        "launch: asking for the loader");
  return table;
}

/// HIP numbers the GPUs in its own way, and partitions of one card share an address.
[[nodiscard]] inline bool may_be_same_gpu(int hip_ordinal, const gpu& home) noexcept {
  const auto attribute = [hip_ordinal](hipDeviceAttribute_t which) {
    int value = -1;
    detail::gpu::succeeds<hip::api>(::hipDeviceGetAttribute(&value, which, hip_ordinal));
    return static_cast<std::uint32_t>(value);
  };
  const auto place = info<std::uint32_t>(home.agent, HSA_AMD_AGENT_INFO_BDFID);
  return attribute(hipDeviceAttributePciBusId) == ((place >> 8U) & 0xFFU) &&
         attribute(hipDeviceAttributePciDeviceId) == ((place >> 3U) & 0x1FU);
}

/// Has HIP load the anchor's file on that device.
[[nodiscard]] inline hsa_executable_t executable_of(const void* file_anchor, int hip_ordinal) {
  const detail::gpu::device_scope<hip::api> current{hip_ordinal};
  void* address = nullptr;
  if (const hipError_t status = ::hipGetSymbolAddress(&address, file_anchor);
      !detail::gpu::succeeds<hip::api>(status)) {
    throw_error(errc::bad_code_object, "launch: HIP cannot load the functor's file: ", hip::api::text_of(status),
                "; is it built with this GPU's --offload-arch?");
  }
  hsa_executable_t found{};
  check(loader_functions().hsa_ven_amd_loader_query_executable(address, &found), "launch: finding the functor's code");
  return found;
}

/// Reads the metadata of the image that the loader holds.
[[nodiscard]] inline kernel_layout layout_in(hsa_executable_t executable, std::string_view name) {
  const hsa_ven_amd_loader_1_01_pfn_t loader = loader_functions();
  const auto keep = [](hsa_executable_t /*owner*/, hsa_loaded_code_object_t each, void* kept) {
    *static_cast<hsa_loaded_code_object_t*>(kept) = each;
    return HSA_STATUS_SUCCESS;
  };
  hsa_loaded_code_object_t object{};
  check(loader.hsa_ven_amd_loader_executable_iterate_loaded_code_objects(executable, keep, &object),
        "launch: finding the functor's code");
  const auto ask = [&](hsa_ven_amd_loader_loaded_code_object_info_t which) {
    return query<std::uint64_t>(loader.hsa_ven_amd_loader_loaded_code_object_get_info, object, which);
  };
  const image file{
      {pointer_at<const std::byte>(ask(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE)),
       ask(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE)},
      "the functor's file"};
  const elf_file structure{file};
  metadata described{structure.metadata(), structure.version()};
  for (kernel_layout& each : described.kernels) {
    if (each.name == name) return std::move(each);
  }
  file.refuse("has no kernel '", printable(name), "'");
}

/// Returns the kernel, and HIP's number for the GPU. Throws `errc::not_supported` if HIP does not see that.
[[nodiscard, gnu::cold]] inline std::pair<loaded_kernel, int> find_in_file(const void* file_anchor, const char* name,
                                                                           const gpu& home) {
  int count = 0;
  if (!detail::gpu::succeeds<hip::api>(hip::api::count_devices(count))) count = 0;
  for (int ordinal = 0; ordinal < count; ++ordinal) {
    if (!may_be_same_gpu(ordinal, home)) continue;
    const hsa_executable_t executable = executable_of(file_anchor, ordinal);
    kernel_layout layout = layout_in(executable, name);
    if (const std::uint64_t object = find_kernel_object(executable, home, layout.symbol))
      return {{.layout = std::move(layout), .object = object, .home = &home}, ordinal};
  }
  throw_error(errc::not_supported, "launch: HIP loads a functor's code, and GPU ", home.ordinal, " is not among its ",
              count, "; HIP_VISIBLE_DEVICES is '", printable(hips_visible_devices()), "'");
}

}  // namespace hawser::detail::hsa
