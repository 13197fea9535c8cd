#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <istream>
#include <iterator>
#include <map>
#include <optional>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include <hawser/memory_backend.hpp>

/// Allocations and frees, in order.
struct allocation_trace {
  struct step {
    std::size_t block;
    std::size_t size;  ///< 0 frees it.
  };

  /// From a CSV file with the columns `id,lower,upper,size`, as MiniMalloc's have, or `op,id,size`.
  static allocation_trace read(const std::string& path) {
    std::ifstream file{path};
    return read(file, path);
  }

  /// The same from a stream, which messages call `path`.
  static allocation_trace read(std::istream& file, const std::string& path) {
    std::string line;
    std::getline(file, line);
    const bool lifetimes = line.starts_with("id,lower,upper,size");
    if (!lifetimes && !line.starts_with("op,id,size")) {
      throw std::runtime_error{path + " cannot be read, or starts with neither id,lower,upper,size nor op,id,size"};
    }
    std::map<std::string, std::size_t> numbers;
    std::vector<std::tuple<std::size_t, bool, std::size_t, std::size_t>> timed;  // at equal times, frees come first
    for (std::size_t row = 2; std::getline(file, line); ++row) {
      std::ranges::replace(line, ',', ' ');
      std::istringstream fields{line};
      std::string op;
      std::string id;
      std::size_t lower = row;
      std::size_t upper = 0;
      std::size_t size = 0;
      if (!(lifetimes ? fields >> id >> lower >> upper >> size : fields >> op >> id >> size)) {
        throw std::runtime_error{path + ":" + std::to_string(row) + ": a field is missing, or is not a number"};
      }
      const std::size_t block = numbers.emplace(id, numbers.size()).first->second;
      timed.emplace_back(lower, op != "free", block, op != "free" ? size : 0);
      if (lifetimes) timed.emplace_back(upper, false, block, 0);
    }
    std::ranges::sort(timed);
    allocation_trace trace{.steps = {}, .blocks = numbers.size()};
    for (const auto& [time, allocates, block, size] : timed) trace.steps.push_back({.block = block, .size = size});
    return trace;
  }

  std::vector<step> steps;
  std::size_t blocks = 0;
};

/// The textbook allocator, on offsets: the smallest hole that fits, and among equals the lowest.
class exact_best_fit {
 public:
  explicit exact_best_fit(std::size_t size) : holes_{{0, size}} {}

  /// Takes the hole at `preferred` if that is among the best.
  std::optional<std::size_t> take(std::size_t size, std::size_t preferred = 0) {
    auto best = holes_.end();
    for (auto each = holes_.begin(); each != holes_.end(); ++each) {
      if (each->second >= size && (best == holes_.end() || each->second < best->second)) best = each;
    }
    if (best == holes_.end()) return std::nullopt;
    if (const auto equal = holes_.find(preferred); equal != holes_.end() && equal->second == best->second) best = equal;
    const auto [offset, room] = *best;
    holes_.erase(best);
    if (room != size) holes_.emplace(offset + size, room - size);
    return offset;
  }

  void give_back(hawser::byte_range range) {
    auto hole = holes_.emplace(range.offset, range.size).first;
    if (hole != holes_.begin() && std::prev(hole)->first + std::prev(hole)->second == hole->first) --hole;
    for (auto next = std::next(hole); next != holes_.end() && hole->first + hole->second == next->first;) {
      hole->second += next->second;
      next = holes_.erase(next);
    }
  }

 private:
  std::map<std::size_t, std::size_t> holes_;
};

/// A device that has addresses and no memory, so that a trace of any size can be replayed.
struct offsets_backend {
  static constexpr std::string_view name = "offsets";
  static constexpr hawser::coherence coherence = hawser::coherence::coherent;
  static int count() noexcept { return 1; }

  struct memory {
    [[nodiscard]] static std::byte* data() { return nullptr; }
    [[nodiscard]] std::size_t capacity_bytes() const { return size; }
    [[nodiscard]] std::uint64_t device_address() const { return address; }

    std::uint64_t address;
    std::size_t size;
  };

  struct context {
    explicit context(int /*ordinal*/) {}

    [[nodiscard]] static std::string name() { return "offsets"; }
    [[nodiscard]] static std::string uuid() { return "offsets"; }

    [[nodiscard]] memory allocate(hawser::memory_request request, hawser::cached_t /*kind*/) {
      next += request.size_bytes;
      return {.address = next - request.size_bytes, .size = request.size_bytes};
    }

    std::uint64_t next = 0;
  };
};
