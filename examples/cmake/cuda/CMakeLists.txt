# cmake -B build -DCMAKE_CUDA_ARCHITECTURES=90 && cmake --build build && build/squares
cmake_minimum_required(VERSION 3.21)
project(squares CXX CUDA)
find_package(hawser 2.0 REQUIRED COMPONENTS cuda)

# Only files that launch kernels need nvcc, and only lambdas need its flag.
add_executable(squares ../squares.cpp)
set_source_files_properties(../squares.cpp PROPERTIES LANGUAGE CUDA)
target_compile_options(squares PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
target_compile_definitions(squares PRIVATE HAWSER_BACKEND=cuda)
target_link_libraries(squares PRIVATE hawser::cuda)
