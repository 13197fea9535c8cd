#pragma once

#include <hawser/config.hpp>

// All that the library uses of Boost. Its templates have parameters named `I`, which <complex.h> makes a macro.
#pragma push_macro("I")
#undef I
#include <boost/intrusive/list.hpp>
#include <boost/intrusive/set.hpp>
#include <boost/smart_ptr/intrusive_ptr.hpp>
#pragma pop_macro("I")
