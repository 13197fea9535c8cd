// The tests that take a device compiler, which for CUDA is nvcc with `-x cu`. They use the same templates.

// doctest would name the cases by their lines under Clang 22, and those repeat from file to file.
#define DOCTEST_COUNTER __COUNTER__

// NOLINTBEGIN(bugprone-suspicious-include)
#include "conformance/functors.cpp"
#include "conformance/kernels.cpp"
#include "gpu/gates.hip"
#include "gpu/kernels.hip"
#include "gpu/neighbours.hip"
// NOLINTEND(bugprone-suspicious-include)
