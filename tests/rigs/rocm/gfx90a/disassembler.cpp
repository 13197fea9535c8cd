#include <dlfcn.h>

#if __has_include(<amd_comgr/amd_comgr.h>)
#include <amd_comgr/amd_comgr.h>
#else
#include <amd_comgr.h>
#endif

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "disassembler.hpp"

namespace gfx90a {
namespace {

struct exchange {
  u64 bytes;
  std::string text;
};

u64 give_bytes(u64 from, char* to, u64 size, void* user) {
  const u64 begin = std::min<u64>(from, sizeof(u64));
  const u64 count = std::min(size, sizeof(u64) - begin);
  std::memcpy(to, reinterpret_cast<const char*>(&static_cast<exchange*>(user)->bytes) + begin, count);
  return count;
}

void take_text(const char* text, void* user) { static_cast<exchange*>(user)->text = text + std::strspn(text, " \t"); }

/// It is loaded and not linked, since the stand-in is preloaded into every child process and LLVM is slow to start.
struct code_manager {
  code_manager() {
    const std::string name = "libamd_comgr.so." + std::to_string(AMD_COMGR_INTERFACE_VERSION_MAJOR);
    void* const library = ::dlopen(name.c_str(), RTLD_LAZY);
    if (library == nullptr) throw std::runtime_error{::dlerror()};  // NOLINT(concurrency-mt-unsafe): it is per thread
    const auto create = reinterpret_cast<decltype(&amd_comgr_create_disassembly_info)>(
        ::dlsym(library, "amd_comgr_create_disassembly_info"));
    run = reinterpret_cast<decltype(run)>(::dlsym(library, "amd_comgr_disassemble_instruction"));
    if (create(
            "amdgcn-amd-amdhsa--gfx90a", give_bytes, take_text, [](u64, void*) {}, &state) != AMD_COMGR_STATUS_SUCCESS)
      throw std::runtime_error{name + " cannot disassemble for gfx90a"};
  }

  static const code_manager& get() {
    static const code_manager instance;
    return instance;
  }

  amd_comgr_disassembly_info_t state{};
  decltype(&amd_comgr_disassemble_instruction) run = nullptr;
};

}  // namespace

void load_disassembler() { static_cast<void>(code_manager::get()); }

disassembly disassemble(u64 bytes) {
  exchange call{.bytes = bytes, .text = {}};
  u64 size = 0;
  if (code_manager::get().run(code_manager::get().state, 0, &call, &size) != AMD_COMGR_STATUS_SUCCESS) return {};
  return {.text = call.text, .size = static_cast<u32>(size)};
}

}  // namespace gfx90a
