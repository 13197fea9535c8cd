#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include <hawser/base/error.hpp>

namespace hawser::detail::hsa {

/// Part of a code object's bytes. Reading outside it, or `refuse`, throws `errc::bad_code_object`.
class image {
 public:
  /// `origin` names the whole in errors, and must outlive this.
  image(std::span<const std::byte> bytes, std::string_view origin) noexcept : bytes_{bytes}, origin_{origin} {}

  [[nodiscard]] std::span<const std::byte> bytes() const noexcept { return bytes_; }
  [[nodiscard]] std::size_t size() const noexcept { return bytes_.size(); }
  [[nodiscard]] std::string_view text() const noexcept {
    return {reinterpret_cast<const char*>(bytes_.data()), size()};
  }

  [[nodiscard]] image part(std::uint64_t offset, std::uint64_t count, const char* what) const {
    if (offset > size() || count > size() - offset) {
      damaged(what, " needs ", count, " bytes at offset ", offset, ", and there are ", size(), " in all");
    }
    return {bytes_.subspan(offset, count), origin_};
  }

  template <class T>
  [[nodiscard]] T read(std::uint64_t offset, const char* what) const {
    T value{};
    std::memcpy(&value, part(offset, sizeof value, what).bytes().data(), sizeof value);
    return value;
  }

  template <class... Parts>
  [[noreturn]] void refuse(const Parts&... reason) const {
    throw_error(errc::bad_code_object, "code_object: ", origin_, " ", concat(reason...));
  }

  template <class... Parts>
  [[noreturn]] void damaged(const Parts&... reason) const {
    refuse("is damaged: ", reason...);
  }

 private:
  std::span<const std::byte> bytes_;
  std::string_view origin_;
};

}  // namespace hawser::detail::hsa
