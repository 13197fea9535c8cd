#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <vector>

#include "numbers.hpp"
#include "platform.hpp"

namespace gfx90a {

/// What a kernel did to memory with plain loads and stores, which need barriers and fences to be seen by others. Each
/// list ends after the lowest few ranges.
struct footprint {
  struct range {
    u64 address;
    u64 size;
  };

  std::vector<range> read;  ///< And not written.
  std::vector<range> written;
  bool changed_host = false;   ///< Whether it wrote to the CPU's memory in any way.
  bool fenced_itself = false;  ///< Whether it ran a system-scope fence.
};

/// One kernel's way to the GPU's memory, which remembers translations and notes each byte that is used.
class global_memory {
 public:
  enum class use : u8 { read, write, coherent_read, coherent_write, fetch };

  /// The address at which a kernel finds its packet, whose slot in the ring has been given back.
  static constexpr u64 packet_address = u64{3} << 48U;

  void begin(platform& outside, const std::array<std::byte, 64>& packet);
  [[nodiscard]] footprint end();

  /// Makes the next access to each page ask the platform again.
  void forget_translations() { ++epoch_; }

  void note_fence() { found_.fenced_itself = true; }

  /// `size` is at most 64. It throws what the platform does for a bad address.
  [[nodiscard]] std::byte* reach(u64 address, u32 size, use how) {  // NOLINT(misc-no-recursion)
    const u64 within = address % page_size;
    if (within + size > page_size) return reach_across(address, size, how);
    translation& known = translations_[address / page_size % translations_.size()];
    if (known.page != address - within || known.epoch != epoch_) translate(known, address, size);
    if (how == use::read || how == use::write) mark(known, within, size, how);
    if (how == use::coherent_read || how == use::coherent_write)
      outside_->synchronize(address, how == use::coherent_write);
    found_.changed_host |= known.bytes.of_host && (how == use::write || how == use::coherent_write);
    return known.bytes.data + within;
  }

 private:
  static constexpr u64 page_size = 4096;

  using byte_set = std::array<u64, page_size / 64>;
  using marks = std::array<byte_set, 2>;  ///< By `use`.

  struct translation {
    u64 page = 0;
    u64 epoch = 0;
    marks* used = nullptr;  ///< Null until the first mark.
    mapped bytes;
  };

  void mark(translation& known, u64 within, u32 size, use how) {
    if (known.used == nullptr) known.used = &marks_of(known.page);
    byte_set& set = (*known.used)[static_cast<std::size_t>(how)];
    const u64 ones = all_lanes >> (64 - size);
    set[within / 64] |= ones << (within % 64);
    if (within % 64 + size > 64) set[(within / 64) + 1] |= ones >> (64 - (within % 64));
  }

  void translate(translation& known, u64 address, u32 size);
  [[nodiscard]] std::byte* reach_across(u64 address, u32 size, use how);
  [[nodiscard]] marks& marks_of(u64 page);

  platform* outside_ = nullptr;
  u64 epoch_ = 0;
  std::array<translation, 128> translations_;
  std::vector<translation*> filled_;
  std::map<u64, marks> marks_;
  marks overflow_{};  ///< For the pages beyond those that are worth keeping.
  footprint found_;
  std::array<std::byte, page_size> packet_page_{};
};

}  // namespace gfx90a
