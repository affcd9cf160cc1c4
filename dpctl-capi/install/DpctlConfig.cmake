# Defines the imported targets Dpctl::SyclInterface (shared) and Dpctl::SyclInterfaceStatic, and the
# variables Dpctl_INCLUDE_DIR, Dpctl_INCLUDE_DIRS and Dpctl_LIBRARIES.

get_filename_component(_dpctl_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(Dpctl_INCLUDE_DIR "${_dpctl_prefix}/include")
set(Dpctl_INCLUDE_DIRS "${Dpctl_INCLUDE_DIR}" "${Dpctl_INCLUDE_DIR}/syclinterface")
set(Dpctl_LIBRARIES Dpctl::SyclInterface)

if(NOT TARGET Dpctl::SyclInterface)
  add_library(Dpctl::SyclInterface SHARED IMPORTED)
  set_target_properties(Dpctl::SyclInterface PROPERTIES
    IMPORTED_LOCATION "${_dpctl_prefix}/lib/libDPCTLSyclInterface.so"
    IMPORTED_SONAME libDPCTLSyclInterface.so
    INTERFACE_INCLUDE_DIRECTORIES "${Dpctl_INCLUDE_DIRS}")

  add_library(Dpctl::SyclInterfaceStatic STATIC IMPORTED)
  set_target_properties(Dpctl::SyclInterfaceStatic PROPERTIES
    IMPORTED_LOCATION "${_dpctl_prefix}/lib/libDPCTLSyclInterface.a"
    INTERFACE_INCLUDE_DIRECTORIES "${Dpctl_INCLUDE_DIRS}"
    INTERFACE_LINK_LIBRARIES "pthread;${CMAKE_DL_LIBS};m")
endif()

unset(_dpctl_prefix)
