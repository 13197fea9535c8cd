# cmake -B build -DCMAKE_CXX_COMPILER=hipcc -DGPU=gfx90a && cmake --build build && build/squares
cmake_minimum_required(VERSION 3.21)

# hipcc is the C++ compiler, since CMake's own HIP language does not find Debian's ROCm. With AMD's packages you may
# instead add HIP to the languages, and set CMAKE_HIP_ARCHITECTURES.
set(GPU gfx90a CACHE STRING "The GPU's architecture, as rocminfo prints it")
set(CMAKE_CXX_FLAGS_INIT --offload-arch=${GPU})
project(squares CXX)
find_package(hawser 2.0 REQUIRED COMPONENTS hip)

add_executable(squares ../squares.cpp)
target_compile_definitions(squares PRIVATE HAWSER_BACKEND=hip)
target_link_libraries(squares PRIVATE hawser::hip)
