#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/backend/hsa/image.hpp>
#include <hawser/backend/hsa/message_pack.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/text.hpp>

namespace hawser::detail::hsa {

struct parameter {
  std::uint32_t offset = 0;
  std::uint32_t size = 0;
  bool is_pointer = false;
};

/// Stands for a list of parameters, so that a launch can compare its own at a glance. Two lists of up to eight small
/// parameters never have the same; longer ones have `none`.
class signature {
 public:
  static constexpr std::uint64_t none = ~std::uint64_t{0};

  constexpr void add(std::size_t size, bool is_pointer) noexcept {
    const bool fits = size != 0 && size < 0x7F && bits_ >> 56U == 0;
    bits_ = fits ? (bits_ << 8U) | (size << 1U) | (is_pointer ? 1U : 0U) : none;
  }

  [[nodiscard]] constexpr std::uint64_t bits() const noexcept { return bits_; }

 private:
  std::uint64_t bits_ = 0;
};

/// What follows a kernel's own arguments from code object version 5 on. Version 4 has only what is zero here too: the
/// grid's offset, and the buffers for `printf`, `malloc` and launches from the device.
struct hidden_arguments {
  std::array<std::uint32_t, 3> block_count{};
  std::array<std::uint16_t, 3> group_size{};
  std::array<std::uint16_t, 23> zeros0{};
  std::uint16_t dimensions = 0;
  std::array<std::uint16_t, 27> zeros1{};
  std::uint32_t dynamic_shared_bytes = 0;
  std::array<std::uint32_t, 19> zeros2{};
  const void* queue = nullptr;
  std::array<std::uint64_t, 6> zeros3{};
};

static_assert(sizeof(hidden_arguments) == 256);

inline constexpr std::size_t version_4_hidden_size = 56;

/// What a code object says of a kernel.
struct kernel_layout {
  enum class hidden_kind : std::uint8_t { none, version_4, version_5 };

  std::vector<parameter> parameters;
  hsa::signature signature;
  hidden_kind hidden = hidden_kind::none;
  std::uint32_t hidden_offset = 0;
  std::size_t block_size = 0;  ///< Of all the arguments.
  std::size_t alignment = 16;
  std::uint32_t most_threads = 1024;
  std::array<std::uint32_t, 3> required_threads{};  ///< Zeros if any will do.
  std::uint32_t shared_bytes = 0;
  std::uint32_t private_bytes = 0;
  bool calls_the_host = false;  ///< It may, as `printf`, `assert` and `malloc` do.
  std::string name;
  std::string symbol;
  std::string unsupported;  ///< A kind of argument that keeps it from being launched, if it has one.
};

/// Reads one entry of the metadata's `amdhsa.kernels`.
class kernel_reader {
 public:
  kernel_reader(message_pack& in, const image& file, unsigned version) noexcept
      : in_{&in}, file_{&file}, version_{version} {}

  [[nodiscard]] kernel_layout read() && {
    in_->for_each_entry([this](std::string_view key) { read_entry(key); });
    const std::size_t hidden_size = version_ == 4 ? version_4_hidden_size : sizeof(hidden_arguments);
    if (kernel_.symbol.empty() || arguments_end_ > declared_size_ || !std::has_single_bit(kernel_.alignment) ||
        kernel_.alignment > largest_alignment || first_hidden_.value_or(0) % alignof(hidden_arguments) != 0) {
      file_->damaged("the metadata of the kernel '", printable(kernel_.name), "' contradicts itself");
    }
    if (first_hidden_) {
      kernel_.hidden = version_ == 4 ? kernel_layout::hidden_kind::version_4 : kernel_layout::hidden_kind::version_5;
      kernel_.hidden_offset = *first_hidden_;
    }
    const std::size_t hidden_end = first_hidden_ ? *first_hidden_ + hidden_size : 0;
    kernel_.block_size = round_up(std::max({std::size_t{1}, std::size_t{declared_size_}, hidden_end}), 16);
    kernel_.private_bytes += has_dynamic_stack_ ? dynamic_stack : 0;
    return std::move(kernel_);
  }

 private:
  static constexpr std::size_t largest_alignment = 4096;

  /// For each work-item of a kernel that recurses or calls through pointers, whose need the compiler cannot know.
  static constexpr std::uint32_t dynamic_stack = 1024;

  /// Where the hidden arguments that are not zero lie, from the first.
  static constexpr std::array<std::pair<std::string_view, std::size_t>, 5> known_places{{
      {"hidden_block_count_x", offsetof(hidden_arguments, block_count)},
      {"hidden_group_size_x", offsetof(hidden_arguments, group_size)},
      {"hidden_grid_dims", offsetof(hidden_arguments, dimensions)},
      {"hidden_dynamic_lds_size", offsetof(hidden_arguments, dynamic_shared_bytes)},
      {"hidden_queue_ptr", offsetof(hidden_arguments, queue)},
  }};

  void read_entry(std::string_view key) {
    if (key == ".args") {
      in_->for_each_element([this] { read_argument(); });
    } else if (key == ".name") {
      kernel_.name = in_->text();
    } else if (key == ".symbol") {
      kernel_.symbol = in_->text();
    } else if (key == ".kernarg_segment_size") {
      declared_size_ = in_->number();
    } else if (key == ".kernarg_segment_align") {
      kernel_.alignment = std::max<std::size_t>(kernel_.alignment, in_->number());
    } else if (key == ".group_segment_fixed_size") {
      kernel_.shared_bytes = in_->number();
    } else if (key == ".private_segment_fixed_size") {
      kernel_.private_bytes = in_->number();
    } else if (key == ".uses_dynamic_stack") {
      has_dynamic_stack_ = in_->number() != 0;
    } else if (key == ".max_flat_workgroup_size") {
      kernel_.most_threads = std::min<std::uint32_t>(in_->number(), UINT16_MAX);
    } else if (key == ".reqd_workgroup_size") {
      std::size_t axis = 0;
      in_->for_each_element([&] { kernel_.required_threads[axis++ % 3] = in_->number(); });
    } else {
      in_->skip();
    }
  }

  void read_argument() {
    parameter found;
    std::string_view kind;
    in_->for_each_entry([&](std::string_view key) {
      if (key == ".offset") {
        found.offset = in_->number();
      } else if (key == ".size") {
        found.size = in_->number();
      } else if (key == ".value_kind") {
        kind = in_->text();
      } else {
        in_->skip();
      }
    });
    if (found.offset < arguments_end_) file_->damaged("two arguments of a kernel overlap at offset ", found.offset);
    arguments_end_ = std::uint64_t{found.offset} + found.size;
    if (kind.starts_with("hidden_")) return add_hidden(kind, found.offset);
    found.is_pointer = kind == "global_buffer";
    if (first_hidden_ || (!found.is_pointer && kind != "by_value"))
      kernel_.unsupported = concat("'", printable(kind), "'");
    kernel_.parameters.push_back(found);
    kernel_.signature.add(found.size, found.is_pointer);
  }

  void add_hidden(std::string_view kind, std::uint32_t offset) {
    if (!first_hidden_) first_hidden_ = offset;
    kernel_.calls_the_host |=
        kind == "hidden_hostcall_buffer" || kind == "hidden_printf_buffer" || kind == "hidden_heap_v1";
    const auto* const known = std::ranges::find(known_places, kind, &std::pair<std::string_view, std::size_t>::first);
    const bool is_elsewhere =
        known != known_places.end() && (version_ == 4 || offset - *first_hidden_ != known->second);
    // Only chips before gfx9 have the last two.
    if (is_elsewhere || kind == "hidden_private_base" || kind == "hidden_shared_base")
      kernel_.unsupported = concat("'", kind, "'");
  }

  message_pack* in_;
  const image* file_;
  unsigned version_;
  kernel_layout kernel_;
  std::uint32_t declared_size_ = 0;
  std::uint64_t arguments_end_ = 0;
  std::optional<std::uint32_t> first_hidden_;
  bool has_dynamic_stack_ = false;
};

struct metadata {
  metadata(const image& note, unsigned version) {
    message_pack in{note};
    in.for_each_entry([&](std::string_view key) {
      if (key == "amdhsa.kernels") {
        in.for_each_element([&] { kernels.push_back(kernel_reader{in, note, version}.read()); });
      } else if (key == "amdhsa.target") {
        target = in.text();
      } else {
        in.skip();
      }
    });
  }

  std::string target;
  std::vector<kernel_layout> kernels;
};

}  // namespace hawser::detail::hsa
