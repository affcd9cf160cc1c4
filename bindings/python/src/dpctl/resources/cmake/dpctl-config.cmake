# For find_package(Dpctl), with Dpctl_ROOT set to the output of `python -m dpctl --cmakedir`.
#
#   Dpctl_INCLUDE_DIR, Dpctl_INCLUDE_DIRS   the folder of dpctl_capi.h and the library's headers
#   Dpctl_LIBRARY                           the package's own libDPCTLSyclInterface.so

get_filename_component(_dpctl_package "${CMAKE_CURRENT_LIST_DIR}/../.." ABSOLUTE)
set(Dpctl_INCLUDE_DIR "${_dpctl_package}/include")
set(Dpctl_INCLUDE_DIRS "${Dpctl_INCLUDE_DIR}")
set(Dpctl_LIBRARY "${_dpctl_package}/libDPCTLSyclInterface.so")
unset(_dpctl_package)
