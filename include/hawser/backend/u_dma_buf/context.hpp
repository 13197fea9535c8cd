#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <hawser/backend/u_dma_buf/claims.hpp>
#include <hawser/backend/u_dma_buf/memory.hpp>
#include <hawser/backend/u_dma_buf/node.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/properties.hpp>
#include <hawser/device/shareable.hpp>

namespace hawser::detail::u_dma_buf {

/// An open node.
class context {
 public:
  explicit context(int ordinal) : context{list_nodes().at(static_cast<std::size_t>(ordinal))} {}
  explicit context(std::string_view name) : node_{name}, file_{node_.open("device")} {}

  [[nodiscard]] std::string name() const { return node_.name(); }
  [[nodiscard]] std::string uuid() const { return device_uuid(file_); }

  [[nodiscard]] device_memory memory_usage() const noexcept {
    device_memory usage;
    usage.total_bytes = node_.size();
    usage.free_bytes = count_free(file_, node_.size());
    return usage;
  }

  /// The node's descriptor.
  [[nodiscard]] int native() const noexcept { return file_.get(); }

  template <mapped_kind Kind>
  [[nodiscard]] memory allocate(memory_request request, Kind /*kind*/) const {
    unique_fd file = node_.open_for("allocate", std::same_as<Kind, uncached_t>);
    const std::size_t size = round_up(request.size_bytes, page_size());
    const std::size_t step = std::max(request.alignment, page_size());
    const auto first = static_cast<std::size_t>(-node_.address() % step);
    const std::optional<byte_range> pages = claim_lowest(file, size, first, step, node_.size());
    if (!pages) {
      const std::size_t free = count_free(file_, node_.size());
      throw_error(errc::out_of_memory, "allocate: ", node_.path(), " cannot supply ", request.size_bytes, " bytes; ",
                  free, " are free of ", node_.size(), free >= size ? ", but not in one piece" : "",
                  "; drop other buffers, or load the module with a larger size");
    }
    return {"allocate", node_, std::move(file), *pages, request.alignment};
  }

  [[nodiscard]] memory allocate(memory_request request, mapped_kind auto kind, shareable_t /*tag*/) const {
    return allocate(request, kind);
  }

  /// The file that comes with the token must be the one that has the claim.
  template <mapped_kind Kind>
  [[nodiscard]] memory import_memory(const exported_memory& exported, memory_request request, Kind /*kind*/) const {
    constexpr const char* call = "attach_buffer";
    const token found = token::read(call, exported);
    if (device_number(exported.file) != device_number(file_))
      throw_error(errc::bad_handle, call, ": the handle's file is not ", node_.path());
    const byte_range pages{static_cast<std::size_t>(found.handle), static_cast<std::size_t>(found.size)};
    if (found.handle >= node_.size() || found.size > node_.size() - found.handle || rival_in(file_, pages) != pages ||
        rival_in(exported.file, pages))
      throw_error(errc::bad_handle, call, ": the handle's file has not claimed its bytes of ", node_.path());
    static_cast<void>(node_.open_for(call, std::same_as<Kind, uncached_t>));
    return {call, node_, duplicate(call, exported.file.get()), pages, request.alignment};
  }

 private:
  node node_;
  unique_fd file_;  ///< It claims nothing.
};

}  // namespace hawser::detail::u_dma_buf
