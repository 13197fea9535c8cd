// One file, since most of the time to compile each part goes on HIP's headers.

#include "copies.hpp"
#include "floats.hpp"
#include "functions.hpp"
#include "groups.hpp"
#include "integers.hpp"
