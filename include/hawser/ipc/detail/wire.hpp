#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <hawser/base/error.hpp>

// Both ends are on one machine, so numbers are in its byte order.

namespace hawser::detail {

/// What every format starts with.
struct format {
  const char* name;
  std::string_view magic;  ///< Eight characters.
  std::uint32_t version;   ///< The newest that this release reads.
};

class wire_writer {
 public:
  wire_writer() = default;

  explicit wire_writer(const format& kind) {
    append(kind.magic.data(), kind.magic.size());
    put(kind.version);
  }

  void put(std::unsigned_integral auto number) { append(&number, sizeof number); }

  void put_bytes(std::span<const std::byte> part) { append(part.data(), part.size()); }

  /// A length, and then the bytes.
  void put_field(std::span<const std::byte> part) {
    put(static_cast<std::uint32_t>(part.size()));
    put_bytes(part);
  }

  void put_text(std::string_view text) { put_field({reinterpret_cast<const std::byte*>(text.data()), text.size()}); }

  [[nodiscard]] std::vector<std::byte> finish() noexcept { return std::move(bytes_); }

 private:
  void append(const void* start, std::size_t size) {
    const auto* const first = static_cast<const std::byte*>(start);
    bytes_.resize(bytes_.size() + size);
    std::copy_n(first, size, bytes_.data() + bytes_.size() - size);
  }

  std::vector<std::byte> bytes_;
};

/// Reads what a peer wrote, and never beyond it. Whatever is wrong with it is `errc::bad_handle`.
class wire_reader {
 public:
  wire_reader(const char* call, const format& kind, std::span<const std::byte> bytes)
      : call_{call}, name_{kind.name}, rest_{bytes}, size_{bytes.size()} {
    const std::size_t present = std::min(size_, kind.magic.size());
    if (!kind.magic.starts_with({reinterpret_cast<const char*>(bytes.data()), present})) {
      refuse("is foreign: it does not start with ", kind.magic);
    }
    static_cast<void>(take_bytes(kind.magic.size()));
    version = take<std::uint32_t>();
    if (version == 0) refuse("is damaged: it has version 0");
    if (version > kind.version) {
      refuse("has the newer version ", version, ", and this process reads up to ", kind.version, "; upgrade Hawser");
    }
  }

  template <std::unsigned_integral Number>
  [[nodiscard]] Number take() {
    Number number = 0;
    std::memcpy(&number, take_bytes(sizeof number).data(), sizeof number);
    return number;
  }

  [[nodiscard]] std::span<const std::byte> take_bytes(std::size_t count) {
    if (count > rest_.size()) {
      refuse("is truncated: it has ", size_, " bytes, and needs at least ", size_ - rest_.size() + count);
    }
    const std::span<const std::byte> part = rest_.first(count);
    rest_ = rest_.subspan(count);
    return part;
  }

  [[nodiscard]] std::vector<std::byte> take_field() {
    const std::span<const std::byte> part = take_bytes(take<std::uint32_t>());
    return {part.begin(), part.end()};
  }

  [[nodiscard]] std::string take_text() {
    const std::span<const std::byte> part = take_bytes(take<std::uint32_t>());
    return {reinterpret_cast<const char*>(part.data()), part.size()};
  }

  void expect_end() const {
    if (!rest_.empty()) refuse("is damaged: ", rest_.size(), " bytes follow its end");
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... reason) const {
    throw_error(errc::bad_handle, call_, ": the ", name_, " ", reason...);
  }

  std::uint32_t version = 0;

 private:
  const char* call_;
  const char* name_;
  std::span<const std::byte> rest_;
  std::size_t size_;
};

}  // namespace hawser::detail
