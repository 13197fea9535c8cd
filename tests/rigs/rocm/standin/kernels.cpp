#include <elf.h>
#include <hsa/amd_hsa_kernel_code.h>

#include <cstring>
#include <mutex>

#include "kernels.hpp"

namespace standin {
namespace {

/// The loader copies a code object's first segment, with its ELF header and dynamic symbols, into the GPU's memory.
std::string symbol_at(const engine& hardware, u64 image, u64 descriptor) {
  const auto& header = hardware.at<Elf64_Ehdr>(image);
  std::map<Elf64_Sxword, u64> tables;
  for (u64 i = 0; i < header.e_phnum; ++i) {
    const auto& segment = hardware.at<Elf64_Phdr>(image + header.e_phoff + (i * sizeof(Elf64_Phdr)));
    for (u64 offset = 0; segment.p_type == PT_DYNAMIC && offset < segment.p_filesz; offset += sizeof(Elf64_Dyn)) {
      const auto& entry = hardware.at<Elf64_Dyn>(image + segment.p_vaddr + offset);
      tables[entry.d_tag] = image + entry.d_un.d_ptr;
    }
  }
  if (!tables.contains(DT_SYMTAB) || !tables.contains(DT_STRTAB) || !tables.contains(DT_HASH)) return {};
  const u32 count = hardware.at<u32>(tables[DT_HASH] + sizeof(u32));
  for (u32 i = 0; i < count; ++i) {
    const auto& symbol = hardware.at<Elf64_Sym>(tables[DT_SYMTAB] + (i * sizeof(Elf64_Sym)));
    if (image + symbol.st_value != descriptor) continue;
    const std::string_view name = &hardware.at<char>(tables[DT_STRTAB] + symbol.st_name);
    if (name.ends_with(".kd")) return std::string{name.substr(0, name.size() - 3)};
  }
  return {};
}

/// ROCr's copy and fill kernels are bare machine code, and only their register counts tell them apart.
std::string_view blit_kernel_at(const engine& hardware, u64 descriptor) {
  if (descriptor % page_size != 0) return {};
  const auto& code = hardware.at<amd_kernel_code_t>(descriptor);
  if (code.kernel_code_entry_byte_offset != sizeof code) return {};
  const u32 vector_blocks = code.compute_pgm_rsrc1 & 0x3FU;
  const u32 scalar_blocks = (code.compute_pgm_rsrc1 >> 6U) & 0xFU;
  if (scalar_blocks == 3 && vector_blocks == 2) return "rocr.copy_aligned";
  if (scalar_blocks == 2 && vector_blocks == 2) return "rocr.copy_misaligned";
  if (scalar_blocks == 2 && vector_blocks == 1) return "rocr.fill";
  return {};
}

struct registry {
  /// Never destroyed, since engines outlive static objects.
  static registry& get() {
    static registry& instance = *new registry;
    return instance;
  }

  std::mutex mutex;
  twin_table twins = runtime_twins();
};

}  // namespace

std::string kernel_name(const engine& hardware, u64 kernel_object) {
  if (const std::string_view name = blit_kernel_at(hardware, kernel_object); !name.empty()) return std::string{name};
  const u64 start = hardware.shared.memory.translate(hardware.gpu, kernel_object, 1).buffer_start;
  for (u64 page = kernel_object & ~(page_size - 1); page >= start; page -= page_size) {
    if (std::memcmp(&hardware.at<u32>(page), ELFMAG, SELFMAG) == 0) return symbol_at(hardware, page, kernel_object);
  }
  return {};
}

u32 kernarg_size(const engine& hardware, u64 kernel_object) {
  constexpr u64 offset_in_descriptor = 8;
  return blit_kernel_at(hardware, kernel_object).empty() ? hardware.at<u32>(kernel_object + offset_in_descriptor) : 0;
}

void add_twin(const char* name, rig::twin function) {
  const std::lock_guard lock{registry::get().mutex};
  registry::get().twins[name] = function;
}

rig::twin find_twin(const std::string& name) {
  const std::lock_guard lock{registry::get().mutex};
  const auto found = registry::get().twins.find(name);
  return found != registry::get().twins.end() ? found->second : nullptr;
}

}  // namespace standin
