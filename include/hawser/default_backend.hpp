#pragma once

#include <hawser/config.hpp>

/// Names the backend behind `hawser::default_backend`, as in `-DHAWSER_BACKEND=host`. It must have one value in a
/// program. A value NAME stands for `hawser::NAME_backend` from `<hawser/backend/NAME.hpp>`.
#ifndef HAWSER_BACKEND
#define HAWSER_BACKEND host
#endif

#define HAWSER_DETAIL_QUOTE(text) #text
// clang-format off
#define HAWSER_DETAIL_HEADER(name) HAWSER_DETAIL_QUOTE(hawser/backend/name.hpp)  // NOLINT(bugprone-macro-parentheses)
// clang-format on
#define HAWSER_DETAIL_JOIN(name) name##_backend
#define HAWSER_DETAIL_TYPE(name) HAWSER_DETAIL_JOIN(name)

#if !__has_include(HAWSER_DETAIL_HEADER(HAWSER_BACKEND))
#error "HAWSER_BACKEND=NAME needs a header <hawser/backend/NAME.hpp>, and there is none of that name"
#endif
#include HAWSER_DETAIL_HEADER(HAWSER_BACKEND)

namespace hawser {

using default_backend = HAWSER_DETAIL_TYPE(HAWSER_BACKEND);

}  // namespace hawser

#undef HAWSER_DETAIL_QUOTE
#undef HAWSER_DETAIL_HEADER
#undef HAWSER_DETAIL_JOIN
#undef HAWSER_DETAIL_TYPE
