#pragma once

#include <cstddef>
#include <exception>
#include <memory>
#include <utility>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/copier.hpp>
#include <hawser/backend/gpu/region.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/detail/ipc/attachments.hpp>
#include <hawser/detail/ipc/vendor_token.hpp>
#include <hawser/detail/random.hpp>
#include <hawser/error.hpp>

namespace hawser::detail::gpu {

template <class Api>
using token = vendor_token<typename Api::ipc_handle>;

/// The blocks that this process exports or has opened, since the runtimes refuse a handle in the process that made it.
/// Never destroyed, since buffers may be static.
template <class Api>
[[nodiscard]] attachments& shared_blocks() {
  static attachments& table = *new attachments;
  return table;
}

/// Seals a whole block, and takes the seal off its size. The block must outlive this object.
template <class Api>
class vram_export {
 public:
  /// The device must be current.
  vram_export(copier<Api>& copies, region& whole) : copies_{&copies}, seal_{whole.device + whole.size - sizeof(seal)} {
    token_.size = whole.size;
    fill_randomly("allocate", token_.seal);
    copies.copy("allocate", seal_, token_.seal.data(), sizeof(seal));
    if (const typename Api::status status = Api::export_handle(token_.handle, whole.device); !succeeds<Api>(status))
      throw_error(errc::not_supported, "allocate: the driver cannot share device memory: ", Api::text_of(status));
    static_cast<void>(
        shared_blocks<Api>().obtain(attachments::role::allocation, exported().token, [&] { return whole.owner; }));
    whole.size -= sizeof(seal);
  }

  vram_export(const vram_export&) = delete;
  vram_export& operator=(const vram_export&) = delete;

  ~vram_export() {
    token_.seal = {};
    try {
      if (!runtime<Api>::inherited()) copies_->copy("buffer", seal_, token_.seal.data(), sizeof(seal));
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a stale handle may then open, on valid memory
    }
  }

  [[nodiscard]] exported_memory exported() { return token_.write(); }

 private:
  copier<Api>* copies_;
  std::byte* seal_;
  token<Api> token_;
};

/// Throws `errc::bad_handle`. The device must be current.
template <class Api>
[[nodiscard]] region attach_vram(int ordinal, copier<Api>& copies, const exported_memory& exported) {
  constexpr const char* call = "attach_buffer";
  const token<Api> source = token<Api>::read(call, exported);
  if (source.size < sizeof(seal)) refuse_stale(call);
  std::shared_ptr<void> block = shared_blocks<Api>().obtain(attachments::role::allocation, exported.token, [&] {
    void* mapped = nullptr;
    if (!succeeds<Api>(Api::open_handle(mapped, source.handle))) refuse_stale(call);
    return claim<Api>(ordinal, mapped, Api::close_handle);
  });

  auto* const start = static_cast<std::byte*>(block.get());
  const std::size_t size = source.size - sizeof(seal);
  if (Api::locate(start + source.size - 1).kind != residence::device) refuse_stale(call);
  seal found{};
  copies.copy(call, found.data(), start + size, sizeof(seal));
  if (found != source.seal) refuse_stale(call);
  return {.device = start, .size = size, .home = ordinal, .owner = std::move(block)};
}

}  // namespace hawser::detail::gpu
