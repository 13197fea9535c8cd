#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include <hawser/backend/hsa/image.hpp>

namespace hawser::detail::hsa {

/// Reads MessagePack from front to back, as far as a code object's metadata uses it.
class message_pack {
 public:
  explicit message_pack(image source) noexcept : source_{source} {}

  /// Of 32 bits, as all of a kernel's sizes are. False and true are 0 and 1.
  [[nodiscard]] std::uint32_t number() {
    const std::uint64_t value = expect(family::number);
    if (value > UINT32_MAX) source_.damaged("its metadata has the size ", value);
    return static_cast<std::uint32_t>(value);
  }

  [[nodiscard]] std::string_view text() { return take(expect(family::text)).text(); }

  /// `visit()` must read one element.
  template <class Visit>
  void for_each_element(Visit visit) {
    for (std::uint64_t left = expect(family::array); left != 0; --left) visit();
  }

  /// `visit(key)` must read the value.
  template <class Visit>
  void for_each_entry(Visit visit) {
    for (std::uint64_t left = expect(family::map); left != 0; --left) visit(text());
  }

  /// Passes over one value, however deep.
  void skip() {
    for (std::uint64_t left = 1; left != 0; --left) {
      const auto [type, count] = head();
      if (type == family::text || type == family::other) static_cast<void>(take(count));
      if (type == family::array) left += count;
      if (type == family::map) left += 2 * count;
    }
  }

 private:
  enum class family : std::uint8_t { number, text, array, map, other };

  struct value_head {
    family type;
    std::uint64_t count;  ///< The number itself, or how many bytes, elements or entries follow.
  };

  image take(std::uint64_t count) {
    const image taken = source_.part(position_, count, "its metadata");
    position_ += count;
    return taken;
  }

  std::uint64_t big_endian(std::uint64_t width) {
    std::uint64_t value = 0;
    const image digits = take(width);
    for (const std::byte each : digits.bytes()) value = (value << 8U) | static_cast<std::uint64_t>(each);
    return value;
  }

  value_head head() {
    const std::uint64_t lead = big_endian(1);
    const auto width_from = [lead](std::uint64_t first, std::uint64_t narrowest) {
      return narrowest << (lead - first);
    };
    if (lead < 0x80) return {family::number, lead};
    if (lead < 0x90) return {family::map, lead - 0x80};
    if (lead < 0xA0) return {family::array, lead - 0x90};
    if (lead < 0xC0) return {family::text, lead - 0xA0};
    if (lead == 0xC0 || lead >= 0xE0) return {family::other, 0};
    if (lead == 0xC2 || lead == 0xC3) return {family::number, lead - 0xC2};
    if (lead >= 0xDE) return {family::map, big_endian(width_from(0xDE, 2))};
    if (lead >= 0xDC) return {family::array, big_endian(width_from(0xDC, 2))};
    if (lead >= 0xD9) return {family::text, big_endian(width_from(0xD9, 1))};
    if (lead >= 0xD0 && lead <= 0xD3) return {family::other, width_from(0xD0, 1)};
    if (lead >= 0xCC && lead <= 0xCF) return {family::number, big_endian(width_from(0xCC, 1))};
    if (lead == 0xCA || lead == 0xCB) return {family::other, width_from(0xCA, 4)};
    source_.damaged("its metadata has a value of the unknown type ", lead);
  }

  std::uint64_t expect(family wanted) {
    const std::size_t start = position_;
    const auto [type, count] = head();
    if (type != wanted) source_.damaged("its metadata has a value of the wrong type at offset ", start);
    return count;
  }

  image source_;
  std::size_t position_ = 0;
};

}  // namespace hawser::detail::hsa
