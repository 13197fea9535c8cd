# For FetchContent with SOURCE_SUBDIR .packaging, and for add_subdirectory. It builds and installs nothing, and gives
# hawser::hawser and each hawser::NAME whose library is installed.
cmake_minimum_required(VERSION 3.17...3.25)
project(hawser LANGUAGES NONE)

include("${CMAKE_CURRENT_LIST_DIR}/hawser-targets.cmake")
_hawser_add_core("${CMAKE_CURRENT_LIST_DIR}/../include" GLOBAL)
if(NOT TARGET hawser::hawser)
  message(FATAL_ERROR "${_hawser_without_boost}")
endif()
foreach(name IN LISTS _hawser_components)
  _hawser_add_component(${name} GLOBAL)
endforeach()
