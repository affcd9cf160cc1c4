// Runs the tests whose names contain the first argument, or all of them.

#include "harness.hpp"

int main(int argc, char **argv) {
    int passed = 0;
    for (const auto &[name, body] : tests) {
        if (argc > 1 && name.find(argv[1]) == std::string::npos) continue;
        try {
            body();
        } catch (const std::exception &thrown) {
            fail(name.c_str(), 0, thrown.what());
        }
        ++passed;
    }
    std::printf("%d C++ tests passed on %s\n", passed,
                dpctl::device().get_info<dpctl::info::device::name>().c_str());
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
