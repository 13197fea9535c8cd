#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/backend/hsa/loaded_code.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/device.hpp>
#include <hawser/os/file.hpp>

namespace hawser {

struct hsa_backend;

namespace detail::hsa {
template <class B>
class launch_writer;
}  // namespace detail::hsa

namespace hsa {

/// A kernel of a `code_object`, for `q.launch(grid{...}, kernel, args...)`. It keeps the code loaded, and so does a
/// launch until it has completed. Thread-safe, and never empty.
class kernel {
 public:
  /// Makes another handle to the same object. Moving copies too, so there is no empty state.
  kernel(const kernel&) = default;

  /// Makes this a handle to the other's object.
  kernel& operator=(const kernel&) = default;
  ~kernel() = default;

  /// The kernel's mangled name.
  [[nodiscard]] std::string_view name() const noexcept { return state_->layout.name; }

  /// The most threads that a block may have.
  [[nodiscard]] std::uint32_t max_threads() const noexcept { return state_->layout.most_threads; }

  /// The kernel object, for a dispatch packet.
  [[nodiscard]] std::uint64_t native() const noexcept { return state_->object; }

  /// The size of the kernel's arguments in bytes, with the hidden ones.
  [[nodiscard]] std::size_t kernarg_size() const noexcept { return state_->layout.block_size; }

  /// The bytes of local memory that the kernel declares.
  [[nodiscard]] std::uint32_t group_segment_size() const noexcept { return state_->layout.shared_bytes; }

  /// The bytes of scratch memory that each work-item needs.
  [[nodiscard]] std::uint32_t private_segment_size() const noexcept { return state_->layout.private_bytes; }

 private:
  friend class code_object;
  template <class B>
  friend class detail::hsa::launch_writer;

  explicit kernel(std::shared_ptr<const detail::hsa::loaded_kernel> loaded) noexcept : state_{std::move(loaded)} {}

  std::shared_ptr<const detail::hsa::loaded_kernel> state_;
};

/// Compiled kernels, loaded on one GPU: an ELF file of code object version 4 or later, or a bundle of them as
/// `hipcc --genco` writes it. Copies share it. Thread-safe, and never empty.
///
/// The constructors throw `errc::bad_code_object` for a file that is unreadable, damaged or for other GPUs.
class code_object {
 public:
  /// Loads a copy of the bytes onto the device.
  template <std::derived_from<hsa_backend> B>
  code_object(const device<B>& dev, std::span<const std::byte> bytes)
      : state_{detail::hsa::loaded_code::make(dev.context(), bytes, "the image")} {}

  /// Loads the file onto the device. Throws `errc::bad_code_object` if it cannot be read or does not suit.
  template <std::derived_from<hsa_backend> B>
  code_object(const device<B>& dev, const std::string& path)
      : state_{detail::hsa::loaded_code::make(dev.context(),
                                              detail::read_file("code_object", path, errc::bad_code_object),
                                              detail::concat("'", path, "'"))} {}

  /// Makes another handle to the same object.
  code_object(const code_object&) = default;

  /// Makes this a handle to the other's object.
  code_object& operator=(const code_object&) = default;
  ~code_object() = default;

  /// The kernel of that name. The name is mangled unless the kernel is `extern "C"`. Throws `errc::invalid_argument` if
  /// there is no such kernel, and `errc::not_supported` if it takes an image, a sampler or an OpenCL `local` pointer.
  [[nodiscard]] hsa::kernel kernel(std::string_view name) const {
    const auto all = state_->kernels();
    const auto found = std::ranges::find_if(all, [name](const auto& each) { return each.layout.name == name; });
    if (found == all.end()) refuse_missing(name);
    if (!found->layout.unsupported.empty()) {
      detail::throw_error(errc::not_supported, "code_object::kernel: '", name, "' has an argument of the kind ",
                          found->layout.unsupported, ", which a launch cannot fill in");
    }
    return hsa::kernel{{state_, &*found}};
  }

  /// The mangled names of all its kernels.
  [[nodiscard]] std::vector<std::string> kernel_names() const {
    std::vector<std::string> names;
    for (const detail::hsa::loaded_kernel& each : state_->kernels()) names.push_back(each.layout.name);
    return names;
  }

  /// The runtime's executable.
  [[nodiscard]] hsa_executable_t native() const noexcept { return state_->native(); }

 private:
  [[noreturn]] void refuse_missing(std::string_view name) const {
    constexpr std::size_t most_listed = 16;
    const auto all = state_->kernels();
    std::string names;
    for (const auto& each : all.first(std::min(all.size(), most_listed))) {
      names += detail::concat(names.empty() ? ": " : ", ", detail::printable(each.layout.name));
    }
    detail::throw_error(errc::invalid_argument, "code_object::kernel: ", state_->origin(), " has no kernel '", name,
                        "'; it has ", all.size(), names, all.size() > most_listed ? ", ..." : "");
  }

  std::shared_ptr<detail::hsa::loaded_code> state_;
};

}  // namespace hsa
}  // namespace hawser
