// A double-buffered pipeline: while the device filters one frame, the host makes the next and
// checks the one before. No event is passed and nothing is released by hand, since the buffers
// order their own commands.

#include <dpctl.hpp>
#include <iostream>

const char *const SOURCE = R"(
    kernel void smooth(global const float *in, global float *out, int last) {
        int i = get_global_id(0);
        out[i] = (in[max(i - 1, 0)] + 2 * in[i] + in[min(i + 1, last)]) / 4;
    })";

constexpr int FRAMES = 16, SAMPLES = 1 << 18;

float sample(int frame, int i) { return static_cast<float>((frame + 7 * i) % 256); }

void produce(int frame, dpctl::span<float> samples) {
    for (int i = 0; i < SAMPLES; ++i) samples[i] = sample(frame, i);
}

void consume(int frame, dpctl::span<const float> smoothed) {
    for (int i = 1; i < SAMPLES - 1; ++i) {
        float sum = sample(frame, i - 1) + 2 * sample(frame, i) + sample(frame, i + 1);
        if (smoothed[i] != sum / 4)
            throw std::runtime_error("frame " + std::to_string(frame) + " is wrong");
    }
}

int main() try {
    // A queue for each stage, so that one frame's copies overlap another's kernel.
    dpctl::property::queue::in_order in_order;
    dpctl::queue input(in_order), compute(in_order), output(in_order);
    dpctl::kernel smooth = compute.compile(SOURCE).get_kernel("smooth");
    dpctl::buffer<float> raw[] = {{compute, SAMPLES}, {compute, SAMPLES}};
    dpctl::buffer<float> smoothed[] = {{compute, SAMPLES}, {compute, SAMPLES}};

    for (int frame = 0; frame < FRAMES; ++frame) {
        auto &in = raw[frame % 2], &out = smoothed[frame % 2];
        input.host_task([frame](auto samples) { produce(frame, samples); }, in);
        compute.parallel_for(SAMPLES, smooth, in, out, SAMPLES - 1);
        output.host_task([frame](auto samples) { consume(frame, samples); }, out.read_only());
    }
    output.wait(); // throws what any stage threw

    std::cout << FRAMES << " frames are right on "
              << compute.get_device().get_info<dpctl::info::device::name>() << '\n';
} catch (const std::exception &error) {
    std::cerr << error.what() << '\n';
    return 1;
}
