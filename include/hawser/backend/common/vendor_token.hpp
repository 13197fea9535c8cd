#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <hawser/base/error.hpp>
#include <hawser/device/shareable.hpp>

namespace hawser::detail {

using seal = std::array<std::byte, 16>;

/// How an object travels under a GPU runtime's own handle, as `docs/formats.md` describes it.
///
/// The runtime follows the fields of its handle without checking them, so the digest keeps a damaged one from it.
/// The seal tells one object from a later one that has the same handle.
template <class Handle>
struct vendor_token {
  /// Throws `errc::bad_handle` unless it is whole.
  [[nodiscard]] static vendor_token read(const char* call, const exported_memory& exported) {
    vendor_token found;
    if (exported.token.size() == sizeof found) std::memcpy(&found, exported.token.data(), sizeof found);
    if (found.digest != found.compute_digest()) throw_error(errc::bad_handle, call, ": the handle's token is damaged");
    return found;
  }

  [[nodiscard]] exported_memory write() {
    digest = compute_digest();
    const auto bytes = std::as_bytes(std::span{this, 1});
    return {.file = {}, .token = {bytes.begin(), bytes.end()}};
  }

  /// FNV-1a.
  [[nodiscard]] std::uint64_t compute_digest() const noexcept {
    std::uint64_t hash = 0xCBF2'9CE4'8422'2325;
    for (const std::byte each : std::as_bytes(std::span{this, 1}).first(offsetof(vendor_token, digest))) {
      hash = (hash ^ static_cast<std::uint64_t>(each)) * 0x100'0000'01B3;
    }
    return hash;
  }

  Handle handle{};
  std::uint64_t size = 0;
  detail::seal seal{};
  std::uint64_t digest = 0;
};

[[noreturn]] inline void refuse_stale(const char* call) {
  throw_error(errc::bad_handle, call, ": the handle is stale; its exporter must keep the object until it is attached");
}

}  // namespace hawser::detail
