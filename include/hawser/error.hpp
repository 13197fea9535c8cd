#pragma once

// The codes and the exception with which every call fails.

#include <hawser/base/error.hpp>
