// The examples of kernels as one program, so that each further backend compiles the library once for all of them.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <functional>
#include <utility>
#include <vector>

#include <hawser/core.hpp>

// NOLINTBEGIN(bugprone-suspicious-include, misc-use-internal-linkage)
namespace histogram {
#include "../../examples/histogram.cpp"
}
namespace matrix_product {
#include "../../examples/matrix_product.cpp"
}
namespace stencil {
#include "../../examples/stencil.cpp"
}
// NOLINTEND(bugprone-suspicious-include, misc-use-internal-linkage)

int main() { return histogram::main() + matrix_product::main() + stencil::main(); }
