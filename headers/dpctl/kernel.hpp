// Source, the bundles that are built from it, and their kernels.

#pragma once

#include "context.hpp"

#include <cstring>
#include <iterator>

namespace dpctl {

/// A kernel of a bundle. It holds no arguments, so any number of threads may launch it at once.
class kernel : public detail::object<kernel, DPCTLKernel_Copy, DPCTLKernel_Delete,
                                     DPCTLKernel_AreEq, DPCTLKernel_Hash> {
  public:
    using object::object;

    /// `Descriptor` is from `info::kernel` or `info::kernel_device_specific`.
    template <class Descriptor> auto get_info() const { return Descriptor::get(handle()); }
};

/// OpenCL C, with everything else that its build reads. A string converts to it.
class source {
  public:
    source(std::string text) : text_(std::move(text)) {}
    source(const char *text) {
        if (!text) throw exception(errc::invalid, "the source is NULL");
        text_ = text;
    }

    /// Sets the file name that the compiler's messages give.
    source &name(std::string file) { return add<DPCTLKernelSource_SetName>(std::move(file)); }
    /// Defines a macro. `value` needs no quoting.
    source &define(std::string macro, std::string value = "1") {
        return add<DPCTLKernelSource_Define>(std::move(macro), std::move(value));
    }
    /// Adds a folder for `#include` to search.
    source &include_dir(std::string folder) {
        return add<DPCTLKernelSource_AddIncludeDir>(std::move(folder));
    }
    /// Supplies `text` for `#include "file"`.
    source &header(std::string file, std::string text) {
        steps_.push_back([file = std::move(file), text = std::move(text)](auto to) {
            return DPCTLKernelSource_AddHeader(to, file.c_str(), text.data(), text.size());
        });
        return *this;
    }
    /// Adds options for the driver's compiler, such as `-cl-fast-relaxed-math`.
    source &options(std::string more) { return add<DPCTLKernelSource_AddOptions>(std::move(more)); }

  private:
    friend class kernel_bundle;

    template <auto Function, class... Strings> source &add(Strings... strings) {
        steps_.push_back([strings...](auto to) { return Function(to, strings.c_str()...); });
        return *this;
    }

    std::string text_;
    /// The C object cannot be copied, so each build makes its own by these calls.
    std::vector<std::function<bool(DPCTLKernelSourceRef)>> steps_;
};

/// The value for the SPIR-V specialization constant whose `SpecId` is `id`.
class specialization {
  public:
    template <class T> specialization(uint32_t id, T value) noexcept : id_(id), size_(sizeof(T)) {
        static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "a constant is a number");
        std::memcpy(bytes_, &value, sizeof(T));
    }

  private:
    friend class kernel_bundle;

    uint32_t id_;
    std::size_t size_;
    unsigned char bytes_[8] = {};
};

/// A built program. `queue::compile` is the short way to one.
class kernel_bundle
    : public detail::object<kernel_bundle, DPCTLKernelBundle_Copy, DPCTLKernelBundle_Delete,
                            DPCTLKernelBundle_AreEq, DPCTLKernelBundle_Hash> {
  public:
    using object::object;

    static kernel_bundle compile(const context &within, const device &target, const source &code) {
        auto whole = detail::own<DPCTLKernelSource_Delete>(
            detail::checked(DPCTLKernelSource_Create(code.text_.data(), code.text_.size())));
        for (const auto &step : code.steps_) detail::checked(step(whole.get()));
        return adopt(DPCTLKernelBundle_CreateFromKernelSource(within.handle(), target.handle(),
                                                              whole.get()));
    }

    /// `spirv` is a container of the module's bytes or words.
    template <class Container>
    static kernel_bundle compile_spirv(const context &within, const device &target,
                                       const Container &spirv,
                                       const std::vector<specialization> &constants = {}) {
        std::vector<DPCTLSpecConst> values;
        for (const auto &each : constants) values.push_back({each.id_, each.size_, each.bytes_});
        return adopt(DPCTLKernelBundle_CreateFromSpirv(
            within.handle(), target.handle(), std::data(spirv),
            std::size(spirv) * sizeof(*std::data(spirv)), nullptr, values.size(), values.data()));
    }

    /// If there is no kernel of that name, the exception lists those that there are.
    kernel get_kernel(const std::string &name) const {
        return kernel::adopt(DPCTLKernelBundle_GetKernel(handle(), name.c_str()));
    }
    bool has_kernel(const std::string &name) const {
        return detail::ask(DPCTLKernelBundle_HasKernel, handle(), name.c_str());
    }
    std::vector<std::string> get_kernel_names() const {
        std::vector<std::string> names(detail::ask(DPCTLKernelBundle_GetNumKernels, handle()));
        for (std::size_t i = 0; i < names.size(); ++i)
            names[i] = detail::take_string(DPCTLKernelBundle_GetKernelName(handle(), i));
        return names;
    }
    /// All that the compiler said, warnings included.
    std::string get_build_log() const {
        return detail::take_string(DPCTLKernelBundle_GetBuildLog(handle()));
    }
};

} // namespace dpctl

template <> struct std::hash<dpctl::kernel> : dpctl::kernel::hasher {};
template <> struct std::hash<dpctl::kernel_bundle> : dpctl::kernel_bundle::hasher {};
