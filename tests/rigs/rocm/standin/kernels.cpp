#include <elf.h>
#include <hsa/amd_hsa_kernel_code.h>

#include <cstring>
#include <map>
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

/// ROCr's copy and fill kernels are bare machine code behind a header of an older form, and have no names.
bool is_bare(const engine& hardware, u64 descriptor) {
  return descriptor % page_size == 0 &&
         hardware.at<amd_kernel_code_t>(descriptor).kernel_code_entry_byte_offset == sizeof(amd_kernel_code_t);
}

struct registry {
  /// Never destroyed, since engines outlive static objects.
  static registry& get() {
    static registry& instance = *new registry;
    return instance;
  }

  std::mutex mutex;
  std::map<std::string, rig::twin> twins;
};

}  // namespace

std::string kernel_name(const engine& hardware, u64 kernel_object) {
  if (is_bare(hardware, kernel_object)) return "rocr.blit";
  const u64 start = hardware.shared.memory.translate(hardware.gpu, kernel_object, 1).buffer_start;
  for (u64 page = kernel_object & ~(page_size - 1); page >= start; page -= page_size) {
    if (std::memcmp(&hardware.at<u32>(page), ELFMAG, SELFMAG) == 0) return symbol_at(hardware, page, kernel_object);
  }
  return {};
}

u32 kernarg_size(const engine& hardware, u64 kernel_object) {
  constexpr u64 offset_in_descriptor = 8;
  return is_bare(hardware, kernel_object) ? 0 : hardware.at<u32>(kernel_object + offset_in_descriptor);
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
