// Linked into a HIP program, this prints what a monitor saw of it.

#include <iostream>

#include <hawser/monitor.hpp>
#include <hawser/monitor/hsa_source.hpp>

// NOLINTBEGIN(*-reserved-identifier, *-identifier-naming): the linker's names
extern "C" int __real_main(int argc, char** argv);

extern "C" int __wrap_main(int argc, char** argv) {
  const hawser::monitor<hawser::hsa_source> m;
  const hawser::monitor<hawser::hsa_source> second;
  const int status = __real_main(argc, argv);
  m.write_json(std::cout);
  second.write_json(std::cout);
  m.write_trace(std::cout);
  return status;
}
// NOLINTEND(*-reserved-identifier, *-identifier-naming)
