#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/error.hpp>
#include <hawser/memory_backend.hpp>

/// What a `recording_backend` device has been asked to do. Thread-safe.
class journal {
 public:
  /// Throws instead if the line starts with the text last given to `refuse`.
  void record(const std::string& line) {
    const std::lock_guard lock{mutex_};
    if (!refused_.empty() && line.starts_with(refused_)) throw std::runtime_error{"refused " + line};
    lines_.push_back(line);
  }

  void refuse(std::string start) {
    const std::lock_guard lock{mutex_};
    refused_ = std::move(start);
  }

  [[nodiscard]] bool refuses(const std::string& start) {
    const std::lock_guard lock{mutex_};
    return refused_ == start;
  }

  /// The lines since the last call, joined by commas.
  [[nodiscard]] std::string take() {
    const std::lock_guard lock{mutex_};
    std::string all;
    for (const std::string& line : std::exchange(lines_, {})) all += (all.empty() ? "" : ", ") + line;
    return all;
  }

  std::atomic<int> live_allocations{0};
  std::atomic<std::size_t> free_bytes{std::size_t{1} << 30};

 private:
  std::mutex mutex_;
  std::vector<std::string> lines_;
  std::string refused_;
};

/// Memory with no queues, that records its syncs. They cover a range, or else the whole allocation.
template <bool Ranges>
struct recording_backend {
  static constexpr std::string_view name = Ranges ? "ranges" : "whole";
  static constexpr hawser::coherence coherence = Ranges ? hawser::coherence::range_sync : hawser::coherence::whole_sync;
  static int count() noexcept { return 1; }

  class memory {
   public:
    memory(journal& log, std::size_t size) : log_{&log} {
      if (size > log.free_bytes || log.refuses("allocate"))
        throw hawser::error{hawser::errc::out_of_memory, "the recorder is full"};
      bytes_.resize(size);
      log.free_bytes -= size;
      ++log.live_allocations;
    }
    memory(const memory&) = delete;
    memory& operator=(const memory&) = delete;
    ~memory() {
      log_->free_bytes += bytes_.size();
      --log_->live_allocations;
    }

    [[nodiscard]] std::byte* data() const { return bytes_.data(); }
    [[nodiscard]] std::size_t capacity_bytes() const { return bytes_.size(); }
    [[nodiscard]] static std::uint64_t device_address() { return 0x1000; }
    [[nodiscard]] static std::uint64_t physical_address()
      requires Ranges
    {
      return 0x8000;
    }

    void begin_cpu_access(hawser::byte_range range, hawser::access_mode mode)
      requires Ranges
    {
      log_->record("begin " + text(mode) + text(range));
    }
    void end_cpu_access(hawser::byte_range range, hawser::access_mode mode)
      requires Ranges
    {
      log_->record("end " + text(mode) + text(range));
    }
    void begin_cpu_access(hawser::access_mode mode)
      requires(!Ranges)
    {
      log_->record("begin " + text(mode));
    }
    void end_cpu_access(hawser::access_mode mode)
      requires(!Ranges)
    {
      log_->record("end " + text(mode));
    }

   private:
    static std::string text(hawser::access_mode mode) {
      if (mode == hawser::access_mode::read_write) return "rw";
      return mode == hawser::access_mode::read ? "r" : "w";
    }

    static std::string text(hawser::byte_range range) {
      return ' ' + std::to_string(range.offset) + '+' + std::to_string(range.size);
    }

    journal* log_;
    mutable std::vector<std::byte> bytes_;
  };

  class context {
   public:
    explicit context(int /*ordinal*/) {}

    [[nodiscard]] static std::string name() { return "recorder"; }
    [[nodiscard]] static std::string uuid() { return "recorder-0"; }
    [[nodiscard]] journal& native() const { return journal_; }

    [[nodiscard]] memory allocate(hawser::memory_request request, hawser::cpu_visible auto /*kind*/) const {
      return {journal_, request.size_bytes};
    }

   private:
    mutable journal journal_;
  };
};
