#pragma once

// AMD's headers have parameters named `signals`, which Qt makes a macro.
#pragma push_macro("signals")
#undef signals
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>
#pragma pop_macro("signals")

#include <string>
#include <vector>

#include <hawser/backend/common/vendor_token.hpp>
#include <hawser/base/error.hpp>

// Only what ROCm 5.2 exports is linked, so that one build runs on later releases too.

namespace hawser::detail::hsa {

/// Of VRAM or a counting signal.
using token = vendor_token<hsa_amd_ipc_memory_t>;
static_assert(sizeof(token) == 64);

[[nodiscard]] inline std::string text_of(hsa_status_t status) {
  const char* text = nullptr;
  if (::hsa_status_string(status, &text) == HSA_STATUS_SUCCESS && text != nullptr) return text;
  return concat("HSA status ", static_cast<unsigned>(status));
}

/// Throws for a call to the runtime that failed. `what` says what the library was doing.
template <class... Parts>
void check(hsa_status_t status, const Parts&... what) {
  if (status == HSA_STATUS_SUCCESS) [[likely]]
    return;
  const errc code = status == HSA_STATUS_ERROR_OUT_OF_RESOURCES ? errc::out_of_resources : errc::device_failed;
  throw_error(code, concat(what...), ": ", text_of(status));
}

/// What one of the runtime's `iterate` functions visits.
template <class Item, class Iterate, class... Owner>
[[nodiscard]] std::vector<Item> list(Iterate iterate, Owner... owner) {
  std::vector<Item> items;
  const auto add = [](Item item, void* all) {
    static_cast<std::vector<Item>*>(all)->push_back(item);
    return HSA_STATUS_SUCCESS;
  };
  check(iterate(owner..., add, &items), "device: listing what the machine has");
  return items;
}

/// An attribute, or `otherwise` where the runtime does not know it. AMD's own attributes are of other enum types.
template <class T, class Object, class Attribute>
[[nodiscard]] T query(hsa_status_t (*get)(Object, Attribute, void*), Object object, auto attribute,
                      T otherwise = {}) noexcept {
  T value{};
  return get(object, static_cast<Attribute>(attribute), &value) == HSA_STATUS_SUCCESS ? value : otherwise;
}

}  // namespace hawser::detail::hsa
