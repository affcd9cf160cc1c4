// dpctl-rs for C++17: value types, exceptions and typed memory over the C interface, with SYCL's
// names where SYCL has them. Link with libDPCTLSyclInterface.
//
// Everything is in the namespace `dpctl`. What is in `dpctl::detail`, and the names of the files
// below, may change in any release.

#pragma once

#include "dpctl/queue.hpp"
#include "dpctl/trace.hpp"
#include "dpctl/usm.hpp"
