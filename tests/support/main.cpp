#include <string>

#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "roles.hpp"

int main(int argc, char** argv) {
  if (const char* const number = environment(role_variable)) return roles().at(std::stoul(number))();
  return doctest::Context{argc, argv}.run();
}
