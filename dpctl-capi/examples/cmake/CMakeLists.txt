# cmake -B build -DCMAKE_PREFIX_PATH=<where dpctl-rs is installed> && cmake --build build

cmake_minimum_required(VERSION 3.16)
project(axpy CXX)

set(CMAKE_CXX_STANDARD 17)
find_package(Dpctl 0.1 REQUIRED)

add_executable(axpy axpy.cpp)
target_link_libraries(axpy PRIVATE Dpctl::SyclInterface)

add_executable(axpy-static axpy.cpp)
target_link_libraries(axpy-static PRIVATE Dpctl::SyclInterfaceStatic)
