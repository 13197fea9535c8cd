// A program for the rig's own tests: `exit N`, `abort`, `hang`, `warn` or `order`. Given other words, it shows
// what it got.

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <thread>
#include <vector>

namespace {

/// In each round, two threads set a flag each and then read the other's. On a real CPU, one of them always sees it.
bool is_sequentially_consistent() {
  constexpr std::size_t rounds = 500'000;
  struct side {
    std::vector<std::atomic<bool>> flags = std::vector<std::atomic<bool>>(rounds);
    std::vector<bool> seen = std::vector<bool>(rounds);
    std::atomic<std::size_t> round{0};
  };
  std::array<side, 2> sides;
  const auto play = [](side& own, const side& other) {
    for (std::size_t i = 0; i < rounds; ++i) {
      if (i % 1000 == 0) {
        for (own.round = i; other.round < i;) asm volatile("yield");
      }
      own.flags[i] = true;
      own.seen[i] = other.flags[i];
    }
  };
  std::thread second{[&] { play(sides[1], sides[0]); }};
  play(sides[0], sides[1]);
  second.join();
  for (std::size_t i = 0; i < rounds; ++i) {
    if (!sides[0].seen[i] && !sides[1].seen[i]) return false;
  }
  return true;
}

}  // namespace

int main(int argc, char** argv) {
  const auto is = [&](const char* word) { return argc > 1 && std::strcmp(argv[1], word) == 0; };
  if (is("abort")) std::abort();
  if (is("hang")) ::pause();
  if (is("warn") && ::access("/dev/standin", F_OK) == 0) {
    // The flag that the kernel sets when it has given a warning.
    std::FILE* const flags = std::fopen("/proc/sys/kernel/tainted", "we");
    return flags != nullptr && std::fputs("512", flags) >= 0 && std::fclose(flags) == 0 ? 0 : 1;
  }
  if (is("order")) return is_sequentially_consistent() ? 0 : 1;
  if (is("exit")) return static_cast<int>(std::strtol(argv[2], nullptr, 10));
  for (int i = 1; i < argc; ++i) std::printf("[%s]%s\n", argv[i], ::access(argv[i], F_OK) == 0 ? " exists" : "");
  for (char** each = environ; *each != nullptr; ++each) std::printf("{%s}", *each);
}
