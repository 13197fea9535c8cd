// What misuse.cpp includes. It is compiled once for all the cases.

#ifndef HAWSER_TEST_MISUSE  // GCC refuses the pragma in a header that is compiled alone
#define HAWSER_TEST_MISUSE

#include <string>
#include <string_view>

#include <hawser/aql.hpp>
#include <hawser/backend/minimal.hpp>
#include <hawser/hawser.hpp>
#include <hawser/pin.hpp>

#include "support/recording_backend.hpp"

#endif
