#pragma once

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include <hawser/backend/hsa/image.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/text.hpp>

namespace hawser::detail::hsa {

/// A code object's ELF structure. The runtime's loader trusts that, so what it follows is checked here first.
class elf_file {
 public:
  explicit elf_file(image file) : file_{file}, header_{read_header(file)} {
    segments_ =
        table<Elf64_Phdr>(file_.part(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr), "its segment table"));
    sections_ =
        table<Elf64_Shdr>(file_.part(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr), "its section table"));
    check_segments();
    for (const Elf64_Shdr& each : sections_) check_section(each);
  }

  /// The code object version, which is 4 or more.
  [[nodiscard]] unsigned version() const noexcept { return version_of(header_); }

  /// In MessagePack.
  [[nodiscard]] image metadata() const {
    constexpr std::uint32_t metadata_note = 32;
    std::optional<image> found;
    for (const Elf64_Shdr& section : sections_) {
      if (section.sh_type != SHT_NOTE) continue;
      const image notes = contents(section);
      for (std::uint64_t offset = 0; offset < notes.size();) {
        const auto note = notes.read<Elf64_Nhdr>(offset, "a note");
        offset += sizeof note + round_up(note.n_namesz, 4);
        const image description = notes.part(offset, note.n_descsz, "a note");
        if (note.n_type == metadata_note) found = description;
        offset += round_up(note.n_descsz, 4);
      }
    }
    if (!found) file_.damaged("it has no metadata");
    return *found;
  }

 private:
  static constexpr unsigned amd_hsa_abi = 64;
  static constexpr std::uint64_t largest_image = std::uint64_t{1} << 36;

  static unsigned version_of(const Elf64_Ehdr& header) noexcept { return header.e_ident[EI_ABIVERSION] + 2U; }

  static Elf64_Ehdr read_header(const image& file) {
    if (!file.text().starts_with(ELFMAG)) file.refuse("is neither an ELF file nor a bundle of them");
    const auto header = file.read<Elf64_Ehdr>(0, "its header");
    if (header.e_machine != EM_AMDGPU || header.e_ident[EI_OSABI] != amd_hsa_abi) {
      file.refuse("is not for an AMD GPU; build it with hipcc --genco");
    }
    if (header.e_type != ET_DYN) file.refuse("has not been linked");
    if (version_of(header) < 4)
      file.refuse("has code object version ", version_of(header), ", and 4 is the oldest that is read");
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_ident[EI_DATA] != ELFDATA2LSB ||
        header.e_ident[EI_VERSION] != EV_CURRENT || header.e_phentsize != sizeof(Elf64_Phdr) ||
        header.e_shentsize != sizeof(Elf64_Shdr)) {
      file.damaged("its header is not that of a 64-bit ELF file");
    }
    return header;
  }

  template <class Entry>
  static std::vector<Entry> table(const image& bytes) {
    std::vector<Entry> entries;
    for (std::size_t at = 0; at < bytes.size(); at += sizeof(Entry))
      entries.push_back(bytes.read<Entry>(at, "a table's entry"));
    return entries;
  }

  [[nodiscard]] image contents(const Elf64_Shdr& section) const {
    return file_.part(section.sh_offset, section.sh_type == SHT_NOBITS ? 0 : section.sh_size, "a section");
  }

  [[nodiscard]] const Elf64_Shdr& section_at(std::size_t index, std::uint32_t type) const {
    if (index >= sections_.size() || sections_[index].sh_type != type)
      file_.damaged("section ", index, " is missing or misplaced");
    return sections_[index];
  }

  [[nodiscard]] bool is_loaded(std::uint64_t address, std::uint64_t size) const noexcept {
    return std::ranges::any_of(segments_, [=](const Elf64_Phdr& each) {
      return each.p_type == PT_LOAD && address >= each.p_vaddr && address - each.p_vaddr < each.p_memsz &&
             size <= each.p_memsz - (address - each.p_vaddr);
    });
  }

  void check_segments() const {
    std::uint64_t end = 0;
    for (const Elf64_Phdr& each : segments_) {
      static_cast<void>(file_.part(each.p_offset, each.p_filesz, "a segment"));
      if (each.p_type != PT_LOAD) continue;
      if (each.p_vaddr < end || (end == 0 && each.p_vaddr != 0) || each.p_vaddr > largest_image ||
          each.p_memsz > largest_image || each.p_filesz > each.p_memsz) {
        file_.damaged("a segment of ", each.p_memsz, " bytes cannot be at address ", each.p_vaddr);
      }
      end = each.p_vaddr + each.p_memsz;
    }
    if (end == 0) file_.damaged("it has nothing to load");
  }

  [[nodiscard]] std::string_view name_at(std::size_t strings, std::uint32_t offset) const {
    const std::string_view text = contents(section_at(strings, SHT_STRTAB)).text();
    if (offset >= text.size() || text.back() != '\0') file_.damaged("a name lies outside its table");
    return text.substr(offset, text.find('\0', offset) - offset);
  }

  /// The loader knows some sections by name alone.
  [[nodiscard]] bool has_fitting_type(const Elf64_Shdr& section) const {
    const std::string_view name = name_at(header_.e_shstrndx, section.sh_name);
    if (name == ".symtab") return section.sh_type == SHT_SYMTAB;
    if (name == ".strtab") return section.sh_type == SHT_STRTAB;
    if (name == ".note") return section.sh_type == SHT_NOTE;
    return (section.sh_type == SHT_NULL) == (&section == sections_.data());
  }

  void check_section(const Elf64_Shdr& section) const {
    const image bytes = contents(section);
    const bool is_placed =
        (section.sh_flags & SHF_ALLOC) == 0 || section.sh_size == 0 || is_loaded(section.sh_addr, section.sh_size);
    if (!has_fitting_type(section) || !is_placed || section.sh_addralign >= UINT32_MAX) {
      file_.damaged("section ", &section - sections_.data(), " has an impossible type, address or alignment");
    }
    if (section.sh_type == SHT_SYMTAB || section.sh_type == SHT_DYNSYM) {
      for (const Elf64_Sym& symbol : table<Elf64_Sym>(bytes)) check_symbol(section, symbol);
    } else if (section.sh_type == SHT_RELA) {
      check_relocations(section);
    }
  }

  /// Those that apply to one section are the linker's leftovers, and the others the loader's.
  void check_relocations(const Elf64_Shdr& section) const {
    const bool is_dynamic = section.sh_info == 0;
    const std::uint64_t symbols =
        section_at(section.sh_link, is_dynamic ? SHT_DYNSYM : SHT_SYMTAB).sh_size / sizeof(Elf64_Sym);
    for (const Elf64_Rela& each : table<Elf64_Rela>(contents(section))) {
      if (ELF64_R_SYM(each.r_info) >= symbols || section.sh_info >= sections_.size() ||
          (is_dynamic && !is_loaded(each.r_offset, 4))) {
        file_.damaged("a relocation leads nowhere");
      }
    }
  }

  void check_symbol(const Elf64_Shdr& owner, const Elf64_Sym& symbol) const {
    const std::string_view name = name_at(owner.sh_link, symbol.st_name);
    if (ELF64_ST_TYPE(symbol.st_info) != STT_OBJECT || ELF64_ST_BIND(symbol.st_info) == STB_LOCAL) return;
    const Elf64_Shdr home = symbol.st_shndx < sections_.size() ? sections_[symbol.st_shndx] : Elf64_Shdr{};
    const std::uint64_t offset = symbol.st_value - home.sh_addr;
    if ((home.sh_flags & SHF_ALLOC) == 0 || offset > home.sh_size || symbol.st_size > home.sh_size - offset ||
        (name.ends_with(".kd") && home.sh_type != SHT_PROGBITS)) {
      file_.damaged("the symbol '", printable(name), "' lies outside its section");
    }
  }

  image file_;
  Elf64_Ehdr header_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_;
};

}  // namespace hawser::detail::hsa
