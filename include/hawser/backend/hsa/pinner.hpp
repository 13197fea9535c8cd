#pragma once

#include <concepts>
#include <memory>
#include <utility>

#include <hawser/backend/hsa/borrow.hpp>
#include <hawser/backend/hsa/context.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/device/device.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/pin/detail/pinning.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser {

/// Pins host memory for every GPU, through the HSA runtime, which counts overlapping pins itself. It keeps its device
/// open.
class hsa_pinner {
 public:
  /// Pins for that device, and keeps it open.
  template <device_backend B>
    requires std::derived_from<typename B::context, detail::hsa::context>
  explicit hsa_pinner(const device<B>& dev) : device_{dev.context()} {}

  /// What the runtime allocated is in place already.
  [[nodiscard]] pin_registration acquire(const pin_request& request) const {
    const detail::hsa::gpu& home = device_->hardware();
    auto made = std::make_shared<hold>(
        hold{device_, detail::hsa::borrow_region("pin", home, home.coherent, detail::bytes_of(request.bytes))});
    return {.covered = request.bytes, .page_size = detail::page_size(), .mapping = nullptr, .hold = std::move(made)};
  }

 private:
  struct hold {
    std::shared_ptr<detail::hsa::context> device;
    detail::hsa::region pages;
  };

  std::shared_ptr<detail::hsa::context> device_;
};

static_assert(pinner<hsa_pinner>);

}  // namespace hawser
