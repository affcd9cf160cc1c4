// Contexts.

#pragma once

#include "device.hpp"
#include "wait.hpp"

namespace dpctl {

/// Devices of one platform that share memory and kernels. A queue that is made without one gets its
/// platform's default context, so most programs need no other.
class context : public detail::object<context, DPCTLContext_Copy, DPCTLContext_Delete,
                                      DPCTLContext_AreEq, DPCTLContext_Hash> {
  public:
    using object::object;

    /// A new context. `handler` serves its queues that have none of their own.
    explicit context(const std::vector<device> &devices, async_handler handler = {})
        : object(made(create(devices, std::move(handler)))) {}
    explicit context(const device &only = device(), async_handler handler = {})
        : context(std::vector<device>{only}, std::move(handler)) {}

    platform get_platform() const { return platform::adopt(DPCTLContext_GetPlatform(handle())); }
    std::vector<device> get_devices() const {
        return detail::take_devices(DPCTLContext_GetDevices(handle()));
    }

  private:
    static handle_type create(const std::vector<device> &devices, async_handler handler) {
        std::vector<DPCTLSyclDeviceRef> handles;
        for (const device &each : devices) handles.push_back(each.handle());
        auto list = detail::own<DPCTLDeviceVector_Delete>(
            detail::checked(DPCTLDeviceVector_CreateFromArray(handles.size(), handles.data())));
        if (!handler) return DPCTLContext_CreateFromDevices(list.get(), nullptr, 0);
        return DPCTLContext_CreateWithHandler(list.get(), detail::call_handler,
                                              new async_handler(std::move(handler)),
                                              detail::destroy<async_handler>);
    }
};

} // namespace dpctl

template <> struct std::hash<dpctl::context> : dpctl::context::hasher {};
