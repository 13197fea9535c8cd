#pragma once

// A backend in your own header. This one hands out memory that is locked in RAM and left out of core dumps, as keys
// should be. It says only how to get the memory: slices, range checks, guards and lifetimes come from the library.

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <system_error>

#include <hawser/error.hpp>
#include <hawser/memory_backend.hpp>

struct locked_backend {
  static constexpr std::string_view name = "locked";
  static constexpr hawser::coherence coherence = hawser::coherence::coherent;

  static int count() noexcept { return 1; }

  /// Owns one allocation.
  class memory {
   public:
    explicit memory(std::size_t size) : pages_{nullptr, unmap{size}} {
      void* const pages = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (pages != MAP_FAILED) pages_.reset(static_cast<std::byte*>(pages));
      if (!pages_ || ::mlock(pages, size) != 0 || ::madvise(pages, size, MADV_DONTDUMP) != 0) {
        const std::string cause = std::generic_category().message(errno);
        throw hawser::error{hawser::errc::out_of_memory,
                            "cannot lock " + std::to_string(size) + " bytes: " + cause + "; see ulimit -l"};
      }
    }

    [[nodiscard]] std::byte* data() const { return pages_.get(); }
    [[nodiscard]] std::size_t capacity_bytes() const { return pages_.get_deleter().size; }
    [[nodiscard]] std::uint64_t device_address() const { return reinterpret_cast<std::uintptr_t>(data()); }

   private:
    struct unmap {
      void operator()(std::byte* pages) const { ::munmap(pages, size); }
      std::size_t size;
    };

    std::unique_ptr<std::byte, unmap> pages_;
  };

  /// An open device. It has an `allocate` for each kind that it offers.
  struct context {
    explicit context(int /*ordinal*/) {}

    [[nodiscard]] static std::string name() { return "locked RAM"; }
    [[nodiscard]] static std::string uuid() { return "locked-ram-0"; }

    static memory allocate(hawser::memory_request request, hawser::cached_t /*kind*/) {
      const auto page = static_cast<std::size_t>(::getpagesize());
      if (request.alignment > page) throw hawser::error{hawser::errc::invalid_argument, "alignment beyond a page"};
      return memory{(request.size_bytes + page - 1) / page * page};
    }
  };
};

static_assert(hawser::memory_backend<locked_backend>);
