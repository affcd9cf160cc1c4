# cmake -B build -DCMAKE_PREFIX_PATH=<where dpctl-rs is installed> && cmake --build build

cmake_minimum_required(VERSION 3.16)
project(pipeline CXX)

set(CMAKE_CXX_STANDARD 17)
find_package(Dpctl 0.1 REQUIRED)

add_executable(pipeline pipeline.cpp)
target_link_libraries(pipeline PRIVATE Dpctl::SyclInterface)

add_executable(pipeline-static pipeline.cpp)
target_link_libraries(pipeline-static PRIVATE Dpctl::SyclInterfaceStatic)
