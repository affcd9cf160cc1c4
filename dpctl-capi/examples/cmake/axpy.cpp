// y = a * x + y from C++, with handles in smart pointers and failures as exceptions.

#include <algorithm>
#include <dpctl_sycl_interface.h>
#include <iostream>
#include <memory>
#include <stdexcept>

static const char *SOURCE = R"(
kernel void axpy(float a, global const float *x, global float *y) {
    size_t i = get_global_id(0);
    y[i] += a * x[i];
})";

template <class T, class Deleter> static auto own(T *handle, Deleter deleter) {
    if (!handle) throw std::runtime_error(DPCTLError_GetLastMessage());
    return std::unique_ptr<T, Deleter>(handle, deleter);
}

static auto shared_floats(DPCTLSyclQueueRef queue, size_t count, float value) {
    auto memory = own(reinterpret_cast<float *>(DPCTLmalloc_shared(count * sizeof(float), queue)),
                      [queue](float *data) {
                          DPCTLfree_with_queue(reinterpret_cast<DPCTLSyclUSMRef>(data), queue);
                      });
    std::fill_n(memory.get(), count, value);
    return memory;
}

int main() try {
    auto device = own(DPCTLDevice_Create(), DPCTLDevice_Delete);
    auto queue =
        own(DPCTLQueue_CreateForDevice(device.get(), nullptr, DPCTL_IN_ORDER), DPCTLQueue_Delete);
    auto context = own(DPCTLQueue_GetContext(queue.get()), DPCTLContext_Delete);
    auto bundle =
        own(DPCTLKernelBundle_CreateFromOCLSource(context.get(), device.get(), SOURCE, nullptr),
            DPCTLKernelBundle_Delete);
    auto axpy = own(DPCTLKernelBundle_GetKernel(bundle.get(), "axpy"), DPCTLKernel_Delete);

    const size_t count = 1000;
    float a = 2;
    auto x = shared_floats(queue.get(), count, 3), y = shared_floats(queue.get(), count, 1);
    void *args[] = {&a, x.get(), y.get()};
    DPCTLKernelArgType types[] = {DPCTL_FLOAT32_T, DPCTL_VOID_PTR, DPCTL_VOID_PTR};
    auto event =
        own(DPCTLQueue_SubmitRange(axpy.get(), queue.get(), args, types, 3, &count, 1, nullptr, 0),
            DPCTLEvent_Delete);
    DPCTLEvent_Wait(event.get());

    size_t right = std::count(y.get(), y.get() + count, 7.0f);
    std::cout << right << " of " << count << " elements are right\n";
    return right == count ? 0 : 1;
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
