#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <random>
#include <string>
#include <string_view>
#include <thread>

#include <hawser/memory_backend.hpp>

/// What a kernel's or a driver's syncs do.
struct sync_behaviour {
  const char* name = "";
  bool is_whole = false;              ///< A sync covers the allocation, whatever it is asked.
  bool end_of_read_discards = false;  ///< Otherwise it writes back.
};

/// Some memory behind a write-back cache, which at every step evicts and prefetches lines at random. Thread-safe.
class cache_model {
 public:
  static constexpr std::size_t size = 1024;

  cache_model(const sync_behaviour& behaviour, unsigned seed) : behaviour_{behaviour}, random_{seed} {}

  [[nodiscard]] const sync_behaviour& behaviour() const { return behaviour_; }

  /// Whether all of the range has the value.
  [[nodiscard]] bool holds(bool by_cpu, hawser::byte_range range, std::uint8_t value) {
    bool all = true;
    for_each_byte(range,
                  [&](std::size_t at) { all &= (by_cpu ? cached(at).bytes[at % line_size] : ram_[at]) == value; });
    return all;
  }

  void store(bool by_cpu, hawser::byte_range range, std::uint8_t value) {
    for_each_byte(range, [&](std::size_t at) {
      (by_cpu ? cached(at).bytes[at % line_size] : ram_[at]) = value;
      lines_[at / line_size].is_dirty |= by_cpu;
    });
  }

  void sync(bool begins, hawser::byte_range range, hawser::access_mode mode) {
    const bool discards = begins ? mode != hawser::access_mode::write
                                 : mode == hawser::access_mode::read && behaviour_.end_of_read_discards;
    if (behaviour_.is_whole) range = {.offset = 0, .size = size};
    std::this_thread::yield();
    const std::lock_guard lock{mutex_};
    for (std::size_t index = range.offset / line_size; index * line_size < range.offset + range.size; ++index) {
      if (discards) lines_[index] = {};
      if (!begins) write_back(index);
    }
  }

 private:
  static constexpr std::size_t line_size = 64;

  struct line {
    std::array<std::uint8_t, line_size> bytes{};
    bool is_valid = false;
    bool is_dirty = false;
  };

  /// Other threads get a turn before and after.
  template <class Visit>
  void for_each_byte(hawser::byte_range range, Visit visit) {
    std::this_thread::yield();
    if (const std::lock_guard lock{mutex_}; true) {
      const std::size_t evicted = random_() % lines_.size();
      write_back(evicted);
      lines_[evicted] = {};
      for (int count = 0; count < 3; ++count) cached(random_() % size);
      for (std::size_t at = range.offset; at < range.offset + range.size; ++at) visit(at);
    }
    std::this_thread::yield();
  }

  line& cached(std::size_t at) {
    line& own = lines_[at / line_size];
    if (!own.is_valid) std::copy_n(&ram_[at / line_size * line_size], line_size, own.bytes.begin());
    own.is_valid = true;
    return own;
  }

  void write_back(std::size_t index) {
    if (lines_[index].is_dirty) std::ranges::copy(lines_[index].bytes, &ram_[index * line_size]);
    lines_[index].is_dirty = false;
  }

  sync_behaviour behaviour_;
  std::mutex mutex_;
  std::minstd_rand random_;
  std::array<std::uint8_t, size> ram_{};
  std::array<line, size / line_size> lines_{};
};

/// A backend whose every import is the memory of its device's model. Accesses go through the model, not the pointers.
struct modelled_backend {
  static constexpr std::string_view name = "modelled";
  static constexpr hawser::coherence coherence = hawser::coherence::range_sync;
  static int count() noexcept { return 0; }

  using options = cache_model*;

  struct memory {
    [[nodiscard]] static std::byte* data() { return unused.data(); }
    [[nodiscard]] static std::size_t capacity_bytes() { return cache_model::size; }
    [[nodiscard]] static std::uint64_t device_address() { return 0; }

    void begin_cpu_access(hawser::byte_range range, hawser::access_mode mode) const { model->sync(true, range, mode); }
    void end_cpu_access(hawser::byte_range range, hawser::access_mode mode) const { model->sync(false, range, mode); }

    static inline std::array<std::byte, cache_model::size> unused{};
    cache_model* model;
  };

  class context {
   public:
    explicit context(int /*ordinal*/) {}
    explicit context(cache_model* model) : model_{model} {}

    [[nodiscard]] static std::string name() { return "model"; }
    [[nodiscard]] static std::string uuid() { return "model"; }
    [[nodiscard]] bool syncs_whole() const { return model_->behaviour().is_whole; }
    [[nodiscard]] memory allocate(hawser::memory_request /*request*/, hawser::cached_t /*kind*/) const {
      return {model_};
    }
    [[nodiscard]] memory import_dma_buf(hawser::unique_fd /*file*/, hawser::cached_t /*kind*/) const {
      return {model_};
    }

   private:
    cache_model* model_ = nullptr;
  };
};
