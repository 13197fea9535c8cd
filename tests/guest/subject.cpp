// A program for the rig's own tests: `exit N`, `abort`, `hang` or `warn`. Given other words, it shows what it got.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

int main(int argc, char** argv) {
  const auto is = [&](const char* word) { return argc > 1 && std::strcmp(argv[1], word) == 0; };
  if (is("abort")) std::abort();
  if (is("hang")) ::pause();
  if (is("warn") && ::access("/dev/standin", F_OK) == 0) {
    // The flag that the kernel sets when it has given a warning.
    std::FILE* const flags = std::fopen("/proc/sys/kernel/tainted", "we");
    return flags != nullptr && std::fputs("512", flags) >= 0 && std::fclose(flags) == 0 ? 0 : 1;
  }
  if (is("exit")) return static_cast<int>(std::strtol(argv[2], nullptr, 10));
  for (int i = 1; i < argc; ++i) std::printf("[%s]%s\n", argv[i], ::access(argv[i], F_OK) == 0 ? " exists" : "");
  for (char** each = environ; *each != nullptr; ++each) std::printf("{%s}", *each);
}
