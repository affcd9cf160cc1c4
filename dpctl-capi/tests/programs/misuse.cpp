// None of this may compile. Each comment that ends a line is a part of the compiler's message.

#include <dpctl.hpp>

void misuse(dpctl::queue queue, dpctl::kernel kernel, dpctl::buffer<int> ints) {
    int array[4] = {};
    queue.single_task(kernel, std::vector<int>());                 // upload a container
    queue.single_task(kernel, true);                               // cannot take a bool
    queue.single_task(kernel, array);                              // pass a buffer or USM
    queue.copy(ints, ints.reinterpret<float>());                   // one type of element
    queue.fill(ints.read_only(), 0);                               // the destination is read-only
    queue.host_task([](dpctl::span<int>) {}, ints.read_only());    // takes a dpctl::span
    dpctl::usm_allocator<int, dpctl::usm::alloc::device> a(queue); // touches its elements
}
