// Platforms, devices, and the selectors that choose among them.

#pragma once

#include "handle.hpp"
#include "info.hpp"

#include <functional>

namespace dpctl {

/// A rule for choosing a device: one of the constants below.
class device_selector {
  public:
    constexpr explicit device_selector(DPCTLSyclDeviceSelectorRef (*create)()) noexcept
        : create_(create) {}

  private:
    friend class device;
    DPCTLSyclDeviceSelectorRef (*create_)();
};

/// A GPU if there is one, else a CPU, else an accelerator.
inline const device_selector default_selector_v{DPCTLDefaultSelector_Create};
inline const device_selector cpu_selector_v{DPCTLCPUSelector_Create};
inline const device_selector gpu_selector_v{DPCTLGPUSelector_Create};
inline const device_selector accelerator_selector_v{DPCTLAcceleratorSelector_Create};

class platform;

/// A device. If none matches, the exception says what exists and what to install.
class device : public detail::object<device, DPCTLDevice_Copy, DPCTLDevice_Delete,
                                     DPCTLDevice_AreEq, DPCTLDevice_Hash> {
  public:
    using object::object;

    device() : device(default_selector_v) {}
    explicit device(device_selector selector) : object(select(selector.create_())) {}
    /// The best device that a filter string, such as "gpu:1", matches.
    explicit device(const std::string &filter)
        : object(select(DPCTLFilterSelector_Create(filter.c_str()))) {}

    static std::vector<device> get_devices(info::device_type type = info::device_type::all);

    platform get_platform() const;
    bool is_cpu() const { return has(aspect::cpu); }
    bool is_gpu() const { return has(aspect::gpu); }
    bool is_accelerator() const { return has(aspect::accelerator); }
    bool has(aspect wanted) const {
        return detail::ask(DPCTLDevice_HasAspect, handle(),
                           static_cast<DPCTLSyclAspectType>(wanted));
    }
    /// `Descriptor` is from `info::device`.
    template <class Descriptor> auto get_info() const { return Descriptor::get(handle()); }

  private:
    static detail::adopted<handle_type> select(DPCTLSyclDeviceSelectorRef result) {
        auto selector = detail::own<DPCTLDeviceSelector_Delete>(detail::checked(result));
        return made(DPCTLDevice_CreateFromSelector(selector.get()));
    }
};

namespace detail {

inline std::vector<device> take_devices(DPCTLDeviceVectorRef result) {
    return take_elements<device, DPCTLDeviceVector_Size, DPCTLDeviceVector_GetAt,
                         DPCTLDeviceVector_Delete>(result);
}

} // namespace detail

/// An installed driver.
class platform : public detail::object<platform, DPCTLPlatform_Copy, DPCTLPlatform_Delete,
                                       DPCTLPlatform_AreEq, DPCTLPlatform_Hash> {
  public:
    using object::object;

    platform() : platform(default_selector_v) {}
    /// The platform of the device that `selector` chooses.
    explicit platform(device_selector selector) : platform(device(selector).get_platform()) {}

    static std::vector<platform> get_platforms() {
        return detail::take_elements<platform, DPCTLPlatformVector_Size, DPCTLPlatformVector_GetAt,
                                     DPCTLPlatformVector_Delete>(DPCTLPlatform_GetPlatforms());
    }

    std::vector<device> get_devices(info::device_type type = info::device_type::all) const {
        return detail::take_devices(
            DPCTLPlatform_GetDevices(handle(), static_cast<DPCTLSyclDeviceType>(type)));
    }
    /// `Descriptor` is from `info::platform`.
    template <class Descriptor> auto get_info() const { return Descriptor::get(handle()); }
};

inline std::vector<device> device::get_devices(info::device_type type) {
    return detail::take_devices(DPCTLDeviceMgr_GetDevices(static_cast<int>(type)));
}

inline platform device::get_platform() const {
    return platform::adopt(DPCTLDevice_GetPlatform(handle()));
}

} // namespace dpctl

template <> struct std::hash<dpctl::device> : dpctl::device::hasher {};
template <> struct std::hash<dpctl::platform> : dpctl::platform::hasher {};
