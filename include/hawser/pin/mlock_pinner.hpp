#pragma once

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include <hawser/base/error.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/pin/detail/pin_table.hpp>
#include <hawser/pin/detail/pinning.hpp>
#include <hawser/pin/pinner.hpp>

namespace hawser {

/// Keeps pages in RAM with `mlock`. That stops swapping, but the kernel may still move them when it compacts memory.
///
/// The kernel does not count locks, so all of these pinners share one count for each page. Pages that you had
/// locked before the pin stay locked after it.
class mlock_pinner {
 public:
  /// Locks the pages. Throws `errc::invalid_argument` if the bytes are not mapped, and `errc::out_of_memory` beyond
  /// `ulimit -l`.
  [[nodiscard]] static pin_registration acquire(const pin_request& request) {
    const address_range pages = detail::whole_pages(request.bytes, detail::page_size());
    std::shared_ptr<void> hold = detail::pin_table<facility>::with(
        [pages](detail::pin_table<facility>& table) { return table.acquire(pages, facility::locked_in); });
    // All of it, since a page that is counted may have been unmapped, and its address used again.
    if (!facility::call(SYS_mlock, pages)) refuse(pages, errno);
    return {.covered = pages, .page_size = detail::page_size(), .mapping = nullptr, .hold = std::move(hold)};
  }

 private:
  struct [[gnu::visibility("default")]] facility {
    using runs = std::vector<address_range>;

    static constexpr bool divisible = true;

    /// The sanitizers replace the C library's functions with ones that do nothing.
    static bool call(long number, address_range pages) noexcept {
      return ::syscall(number, detail::bytes_of(pages).data(), pages.size) == 0;
    }

    /// The kernel refuses to invalidate locked pages, and does nothing to others.
    static bool has_locked(address_range pages) noexcept {
      return ::syscall(SYS_msync, detail::bytes_of(pages).data(), pages.size, MS_INVALIDATE) != 0 && errno == EBUSY;
    }

    /// The runs of pages that the program has locked itself; null if there are none.
    static std::shared_ptr<runs> locked_in(address_range pages) {
      if (!has_locked(pages)) return nullptr;
      auto found = std::make_shared<runs>();
      for (address_range page{pages.address, detail::page_size()}; page.address < pages.end();
           page.address += page.size) {
        if (!has_locked(page)) continue;
        if (found->empty() || found->back().end() != page.address)
          found->push_back({.address = page.address, .size = 0});
        found->back().size += page.size;
      }
      return found;
    }

    static void unpin(address_range pages, const void* spared) noexcept {
      std::uint64_t next = pages.address;
      const auto unlock_up_to = [&](std::uint64_t end) {
        if (next < std::min(end, pages.end())) call(SYS_munlock, detail::between(next, std::min(end, pages.end())));
      };
      if (spared != nullptr) {
        for (const address_range run : *static_cast<const runs*>(spared)) {
          unlock_up_to(run.address);
          next = std::max(next, run.end());
        }
      }
      unlock_up_to(pages.end());
    }
  };

  [[noreturn]] static void refuse(address_range pages, int cause) {
    if (::msync(detail::bytes_of(pages).data(), pages.size, MS_ASYNC) != 0) {
      detail::refuse_bytes("pin", detail::bytes_of(pages), "are not all mapped");
    }
    rlimit limit{};
    ::getrlimit(RLIMIT_MEMLOCK, &limit);
    detail::throw_error(errc::out_of_memory, "pin: cannot lock ", pages.size, " bytes at address ",
                        detail::hexadecimal{pages.address}, ": ", detail::errno_text(cause),
                        limit.rlim_cur == RLIM_INFINITY
                            ? ""
                            : detail::concat("; the limit is ", limit.rlim_cur, " bytes in all; raise ulimit -l"));
  }
};

static_assert(pinner<mlock_pinner>);

}  // namespace hawser
