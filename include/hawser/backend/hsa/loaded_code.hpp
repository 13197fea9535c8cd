#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <hawser/backend/hsa/api.hpp>
#include <hawser/backend/hsa/bundle.hpp>
#include <hawser/backend/hsa/context.hpp>
#include <hawser/backend/hsa/elf.hpp>
#include <hawser/backend/hsa/metadata.hpp>

namespace hawser::detail::hsa {

class loaded_code;

struct loaded_kernel {
  kernel_layout layout;
  std::uint64_t object = 0;
  const gpu* home = nullptr;
  const loaded_code* code = nullptr;
};

/// 0 if the executable has no such symbol for that GPU.
[[nodiscard]] inline std::uint64_t find_kernel_object(hsa_executable_t executable, const gpu& home,
                                                      const std::string& name) noexcept {
  hsa_executable_symbol_t symbol{};
  ::hsa_executable_get_symbol_by_name(executable, name.c_str(), &home.agent, &symbol);
  if (symbol.handle == 0) return 0;
  return query<std::uint64_t>(::hsa_executable_symbol_get_info, symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT);
}

/// A code object on one GPU.
class loaded_code {
 public:
  [[nodiscard]] static std::shared_ptr<loaded_code> make(std::shared_ptr<context> device,
                                                         std::span<const std::byte> bytes, std::string origin) {
    std::shared_ptr<loaded_code> made{new loaded_code{std::move(device), std::move(origin)}};
    made->load(bytes);
    return made;
  }

  loaded_code(const loaded_code&) = delete;
  loaded_code& operator=(const loaded_code&) = delete;

  ~loaded_code() {
    if (runtime::inherited()) return;
    if (executable_.handle != 0) ::hsa_executable_destroy(executable_);
    if (reader_.handle != 0) ::hsa_code_object_reader_destroy(reader_);
  }

  [[nodiscard]] std::span<const loaded_kernel> kernels() const noexcept { return kernels_; }
  [[nodiscard]] const std::string& origin() const noexcept { return origin_; }
  [[nodiscard]] hsa_executable_t native() const noexcept { return executable_; }

 private:
  loaded_code(std::shared_ptr<context> device, std::string origin) noexcept
      : device_{std::move(device)}, origin_{std::move(origin)} {}

  void load(std::span<const std::byte> bytes) {
    const gpu& home = device_->hardware();
    const image file = unbundle({bytes, origin_}, home);
    const elf_file structure{file};
    metadata described{structure.metadata(), structure.version()};
    static_cast<void>(choose_target(file, {described.target}, home));

    const auto expect = [&](hsa_status_t status) {
      if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES) check(status, "code_object: loading ", origin_);
      if (status == HSA_STATUS_SUCCESS) return;
      file.refuse("is damaged, or its version ", structure.version(), " is too new for the runtime: ", text_of(status));
    };
    runtime::get().refuse_if_lost();
    bytes_.assign(file.bytes().begin(), file.bytes().end());
    expect(::hsa_code_object_reader_create_from_memory(bytes_.data(), bytes_.size(), &reader_));
    expect(::hsa_executable_create_alt(info<hsa_profile_t>(home.agent, HSA_AGENT_INFO_PROFILE),
                                       HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr, &executable_));
    expect(::hsa_executable_load_agent_code_object(executable_, home.agent, reader_, nullptr, nullptr));
    expect(::hsa_executable_freeze(executable_, nullptr));

    for (kernel_layout& layout : described.kernels) {
      const std::uint64_t object = find_kernel_object(executable_, home, layout.symbol);
      if (object == 0) file.damaged("it describes a kernel '", printable(layout.name), "' that it lacks");
      kernels_.push_back({.layout = std::move(layout), .object = object, .home = &home, .code = this});
    }
  }

  std::shared_ptr<context> device_;
  std::string origin_;
  std::vector<std::byte> bytes_;  ///< The runtime points debuggers at them.
  hsa_code_object_reader_t reader_{};
  hsa_executable_t executable_{};
  std::vector<loaded_kernel> kernels_;
};

}  // namespace hawser::detail::hsa
