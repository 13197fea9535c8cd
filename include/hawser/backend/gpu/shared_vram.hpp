#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include <hawser/backend/common/sealed_block.hpp>
#include <hawser/backend/common/vendor_token.hpp>
#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/copier.hpp>
#include <hawser/backend/gpu/region.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/base/detail/process_wide.hpp>
#include <hawser/base/error.hpp>
#include <hawser/ipc/detail/attachments.hpp>

namespace hawser::detail::gpu {

template <class Api>
using vram_export = block_seal<typename Api::ipc_handle>;

/// The blocks that this process exports or has opened, since the runtimes refuse a handle in the process that made it.
template <class Api>
struct [[gnu::visibility("default")]] shared_blocks {
  attachments table;
};

/// Seals a whole block, and takes the seal off its size. The block must outlive the result, and the device be current.
template <class Api>
[[nodiscard]] std::unique_ptr<vram_export<Api>> export_block(copier<Api>& copies, region& whole) {
  typename Api::ipc_handle handle{};
  if (const typename Api::status status = Api::export_handle(handle, whole.device); !succeeds<Api>(status))
    throw_error(errc::not_supported, "allocate: the driver cannot share device memory: ", Api::text_of(status));
  auto made = std::make_unique<vram_export<Api>>(
      handle, whole.size, [&copies, home = whole.home, start = whole.device](std::size_t offset, seal value) {
        copies.copy("allocate", home, start + offset, value.data(), sizeof value);
      });
  static_cast<void>(process_wide<shared_blocks<Api>>().table.obtain(
      attachments::role::allocation, made->exported().token, [&] { return whole.owner; }));
  return made;
}

/// Throws `errc::bad_handle`. The device must be current.
template <class Api>
[[nodiscard]] region attach_vram(int ordinal, copier<Api>& copies, const exported_memory& exported) {
  constexpr const char* call = "attach_buffer";
  region made{.home = ordinal};
  const auto open = [&](const auto& token) {
    made.owner = process_wide<shared_blocks<Api>>().table.obtain(attachments::role::allocation, exported.token, [&] {
      void* mapped = nullptr;
      if (!succeeds<Api>(Api::open_handle(mapped, token.handle))) refuse_stale(call);
      return claim<Api>(ordinal, mapped, Api::close_handle);
    });
    made.device = static_cast<std::byte*>(made.owner.get());
    return Api::locate(made.device + token.size - 1).kind == residence::device;
  };
  made.size = vram_export<Api>::attach(exported, open, [&](std::size_t offset, seal& value) {
    copies.copy(call, ordinal, value.data(), made.device + offset, sizeof value);
  });
  return made;
}

}  // namespace hawser::detail::gpu
