#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <hawser/base/detail/address.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/memory/detail/line_copy.hpp>

// `memcpy` and `memset` are not safe on an uncached mapping: they make unaligned accesses and zero whole cache lines,
// and on arm64's Device memory either raises SIGBUS. These touch each byte of the mapping once, in rising order, with
// accesses that are aligned to their own size. The two sides do not overlap.

namespace hawser::detail {

/// Calls `word(Word{}, offset)` up to the first whole cache line, `lines(offset, size)` for those, and `word` again.
template <class Word, class Lines>
void in_aligned_pieces(std::uint64_t address, std::size_t size, Word word, Lines lines) {
  std::size_t done = 0;
  const auto step = [&](auto type, bool wanted = true) {
    if (!wanted || size - done < sizeof type) return false;
    word(type, done);
    done += sizeof type;
    return true;
  };
  const auto is_off = [&](std::size_t boundary) { return (address + done) % boundary != 0; };

  // A step that does not fit leaves less than itself, so the narrower ones after the lines are aligned too.
  if (is_off(cache_line)) {
    step(std::uint8_t{}, is_off(2));
    step(std::uint16_t{}, is_off(4));
    step(std::uint32_t{}, is_off(8));
    while (step(std::uint64_t{}, is_off(cache_line))) {
    }
  }
  if (const std::size_t whole = (size - done) / cache_line * cache_line; whole != 0) {
    lines(done, whole);
    done += whole;
  }
  while (step(std::uint64_t{})) {
  }
  step(std::uint32_t{});
  step(std::uint16_t{});
  step(std::uint8_t{});
}

template <class Lines>
void store_aligned(std::byte* mapped, std::span<const std::byte> from) noexcept {
  in_aligned_pieces(
      address_of(mapped), from.size(),
      [=]<class Word>(Word, std::size_t at) { store_word<Word>(mapped + at, from.data() + at); },
      [=](std::size_t at, std::size_t size) { Lines::store(mapped + at, from.data() + at, size); });
}

template <class Lines>
void load_aligned(std::span<std::byte> to, const std::byte* mapped) noexcept {
  in_aligned_pieces(
      address_of(mapped), to.size(),
      [=]<class Word>(Word, std::size_t at) { load_word<Word>(to.data() + at, mapped + at); },
      [=](std::size_t at, std::size_t size) { Lines::load(to.data() + at, mapped + at, size); });
}

// These are templates so that only programs that have uncached memory compile them.

/// A device that is told of the bytes afterwards finds them.
template <class Lines = best_lines>
void write_uncached(std::byte* mapped, std::span<const std::byte> from) noexcept {
  store_aligned<Lines>(mapped, from);
  after_uncached_stores();
}

template <class Lines = best_lines>
void read_uncached(std::span<std::byte> to, const std::byte* mapped) noexcept {
  before_uncached_loads();
  load_aligned<Lines>(to, mapped);
}

inline constexpr std::size_t bounce_size = 4096;

/// Between two mappings, which need not be aligned alike. These may overlap.
template <class Lines = best_lines>
void move_uncached(std::byte* to, const std::byte* from, std::size_t size) noexcept {
  alignas(cache_line) std::array<std::byte, bounce_size> bounce;  // NOLINT(*-member-init): written before it is read
  const bool backwards = address_of(to) - address_of(from) < size;
  for (std::size_t done = 0; done < size; done += bounce.size()) {
    const std::span piece = std::span{bounce}.first(std::min(bounce.size(), size - done));
    const std::size_t at = backwards ? size - done - piece.size() : done;
    read_uncached<Lines>(piece, from + at);
    write_uncached<Lines>(to + at, piece);
  }
}

/// Repeats `pattern`, of whose size that of `mapped` is a multiple.
template <class Lines = best_lines>
void fill_uncached(std::span<std::byte> mapped, std::span<const std::byte> pattern) noexcept {
  alignas(cache_line) std::array<std::byte, bounce_size> bounce;  // NOLINT(*-member-init): written before it is read
  if (pattern.size() < bounce.size()) {
    const std::size_t size = std::min(mapped.size(), bounce.size() / pattern.size() * pattern.size());
    for (std::size_t at = 0; at < size; at += pattern.size()) std::memcpy(&bounce[at], pattern.data(), pattern.size());
    pattern = std::span{bounce}.first(size);
  }
  for (std::size_t at = 0; at < mapped.size(); at += pattern.size()) {
    write_uncached<Lines>(&mapped[at], pattern.first(std::min(pattern.size(), mapped.size() - at)));
  }
}

/// Which sides of a copy are uncached mappings.
template <bool ToUncached, bool FromUncached>
void move_bytes(std::byte* to, const std::byte* from, std::size_t size) noexcept {
  if constexpr (!ToUncached && !FromUncached) {
    std::memmove(to, from, size);
  } else if ((ToUncached && FromUncached) || address_of(to) - address_of(from) < size ||
             address_of(from) - address_of(to) < size) {
    move_uncached(to, from, size);
  } else if constexpr (ToUncached) {
    write_uncached(to, {from, size});
  } else {
    read_uncached({to, size}, from);
  }
}

}  // namespace hawser::detail
