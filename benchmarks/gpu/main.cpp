// The HIP or the CUDA backend, beside the runtime's own calls and hand-written kernels.

#include <cstdio>
#include <string>

#include "contenders.hpp"
#include "rig.hpp"

int main(int argc, char** argv) {
  contenders all;
  add_submissions(all);
  add_tiles(all);
  if (rig::find() == nullptr) {
    add_arrays(all);
  } else {
    std::puts("The jobs on large arrays are left out, since the rig has no speed to measure.");
  }
  return report(argc, argv, all.jobs, [&all](const std::string& name) { return all.by_name.at(name)(); });
}
