#pragma once

#include <hawser/interop/dlpack.hpp>
#include <hawser/pin.hpp>

#include "common.hpp"

namespace compat {

/// What the backends for GPUs have in common. `place` is DLPack's name for their own memory.
template <class B, class Pinner>
void use_gpu(DLDeviceType place) {
  REQUIRE_MESSAGE(B::count() > 0, B::why_unavailable());
  const device<B> dev{B::count() - 1};
  queue q{dev};
  const auto far = allocate<int>(dev, 4, device_local);
  const auto near = allocate<int>(dev, 4, cached);
  auto tensor = export_dlpack(far);
  CHECK((tensor->dl_tensor.device.device_type == place && tensor->dl_tensor.device.device_id == dev.ordinal()));
  q.fill(import_dlpack<int>(dev, std::move(tensor), device_local), 3);
  typename B::native_stream seen{};
  q.call_native([&seen](typename B::native_stream stream) { seen = stream; });
  q.copy(far, near).wait();
  CHECK((near.read()[3] == 3 && seen == q.native()));
  static_cast<void>(dev.native());
  std::vector<int> own(1024);
  CHECK(pin(Pinner{dev}, own).size() == 1024);
}

}  // namespace compat
