// A pool beside general allocators. Each figure comes from a process of its own, since their settings are global.

#include <dlfcn.h>
#include <malloc.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <climits>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory_resource>
#include <random>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <hawser/hawser.hpp>

#include "report.hpp"

namespace {

/// Replaces a random block of `live` by one whose size is spread evenly over the powers of two.
struct workload {
  std::size_t live;
  double smallest;
  double largest;
};

/// The seconds that one free and one allocation take, once the allocator has grown to its size. No block is touched.
template <class Block, class Replace>
double churn(const workload& load, Replace replace) {
  struct step {
    std::uint32_t slot;
    std::uint32_t size;
  };
  constexpr std::size_t timed = 400'000;
  std::mt19937 random{1};  // NOLINT(cert-msc*): every contender gets the same steps
  std::uniform_real_distribution exponent{std::log2(load.smallest), std::log2(load.largest)};
  std::vector<step> steps(load.live + (2 * timed));
  for (std::size_t i = 0; i < steps.size(); ++i) {
    steps[i] = {.slot = static_cast<std::uint32_t>(i < load.live ? i : random() % load.live),
                .size = static_cast<std::uint32_t>(std::exp2(exponent(random)))};
  }
  std::vector<Block> blocks(load.live);
  auto start = std::chrono::steady_clock::now();
  for (std::size_t i = 0; i < steps.size(); ++i) {
    if (i == steps.size() - timed) start = std::chrono::steady_clock::now();
    replace(blocks[steps[i].slot], std::size_t{steps[i].size});
  }
  return std::chrono::duration<double>{std::chrono::steady_clock::now() - start}.count() / timed;
}

double with_hawser(const workload& load, bool in_order, bool limited) {
  const hawser::device<hawser::host_backend> dev;
  const hawser::pool p{dev, hawser::cached, {.limit_bytes = limited ? std::size_t{1} << 31 : SIZE_MAX}};
  const hawser::queue q{dev};
  using block = hawser::buffer<std::byte, hawser::host_backend, hawser::cached_t>;
  return churn<block>(load, [&](block& slot, std::size_t size) {
    slot = {};
    slot = in_order ? hawser::allocate<std::byte>(p, size, q) : hawser::allocate<std::byte>(p, size);
  });
}

double with_malloc(const workload& load, void* (*take)(std::size_t), void (*give_back)(void*)) {
  return churn<void*>(load, [=](void*& slot, std::size_t size) {
    give_back(slot);
    slot = take(size);
    if (slot == nullptr) throw std::bad_alloc{};
  });
}

// NOLINTBEGIN(concurrency-mt-unsafe): there is one thread

/// At its best, it never gives memory back to the kernel.
double with_glibc(const workload& load, bool tuned) {
  if (tuned) {
    ::mallopt(M_MMAP_MAX, 0);
    ::mallopt(M_TRIM_THRESHOLD, INT_MAX);
    ::mallopt(M_TOP_PAD, 64 << 20);
  }
  return with_malloc(load, std::malloc, std::free);
}

/// mimalloc is loaded by hand, since linking it would replace glibc's.
double with_mimalloc(const workload& load, bool tuned) {
  if (tuned) {
    for (const char* const name : {"MIMALLOC_ALLOW_DECOMMIT", "MIMALLOC_PAGE_RESET", "MIMALLOC_EAGER_COMMIT_DELAY"})
      ::setenv(name, "0", 1);
  }
  void* const library = ::dlopen("libmimalloc.so.2", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) throw std::runtime_error{::dlerror()};
  return with_malloc(load, reinterpret_cast<void* (*)(std::size_t)>(::dlsym(library, "mi_malloc")),
                     reinterpret_cast<void (*)(void*)>(::dlsym(library, "mi_free")));
}

// NOLINTEND(concurrency-mt-unsafe)

/// With a pool for every size.
double with_pmr(const workload& load) {
  struct block {
    void* start = nullptr;
    std::size_t size = 0;
  };
  std::pmr::unsynchronized_pool_resource resource{{.max_blocks_per_chunk = 0, .largest_required_pool_block = 4 << 20}};
  return churn<block>(load, [&resource](block& slot, std::size_t size) {
    if (slot.start != nullptr) resource.deallocate(slot.start, slot.size);
    slot = {.start = resource.allocate(size), .size = size};
  });
}

double measure(std::string_view name) {
  std::thread{[] {}}.join();  // in a program that never had a second thread, glibc and libstdc++ skip their atomics
  std::size_t small_blocks = 1000;
  if (name.ends_with("10,000")) small_blocks = 10'000;
  if (name.ends_with("100,000")) small_blocks = 100'000;
  const workload load = name.starts_with("pool/") ? workload{1000, 256, 4 << 20} : workload{small_blocks, 256, 4096};
  name.remove_prefix(name.find('/') + 1);
  if (name.starts_with("hawser")) return with_hawser(load, name.ends_with("order"), name.ends_with("limit"));
  if (name.starts_with("glibc")) return with_glibc(load, !name.ends_with("installed"));
  if (name.starts_with("mimalloc")) return with_mimalloc(load, !name.ends_with("installed"));
  return with_pmr(load);
}

double measure_apart(const std::string& name) {
  static void* const page = ::mmap(nullptr, sizeof(double), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  auto* const figure = static_cast<double*>(page);
  const pid_t child = page != MAP_FAILED ? ::fork() : -1;
  if (child == 0) {
    *figure = measure(name);
    ::_exit(0);
  }
  int status = -1;
  if (child < 0 || ::waitpid(child, &status, 0) != child || status != 0) throw std::runtime_error{name + " failed"};
  return *figure;
}

}  // namespace

int main(int argc, char** argv) {
  const std::vector<job> jobs{
      {"pool",
       "Free and allocate, 256 B to 4 MiB, 1,000 blocks live",
       nanoseconds,
       15,
       {{"hawser"},
        {"hawser, in a queue's order"},
        {"hawser, with a limit"},
        {"glibc", 3},
        {"glibc, as installed"},
        {"mimalloc", 3},
        {"mimalloc, as installed"},
        {"pmr", 1}}},
      {"pool size",
       "The same, 256 B to 4 KiB, by blocks live",
       nanoseconds,
       15,
       {{"hawser, 1,000"},
        {"hawser, 10,000"},
        {"hawser, 100,000"},
        {"glibc, 1,000"},
        {"glibc, 100,000"},
        {"pmr, 1,000"},
        {"pmr, 100,000"}}},
  };
  return report(argc, argv, jobs, measure_apart);
}
