// Traces and spans.

#include "harness.hpp"

#include <filesystem>
#include <fstream>
#include <unistd.h>

/// The count in the table's row that starts with `name`, or 0.
static int count_of(const std::string &table, const std::string &name) {
    std::size_t row = table.find('\n' + name + ' ');
    return row == std::string::npos ? 0 : std::stoi(table.substr(row + 1 + name.size()));
}

TEST(a_trace_covers_its_scope) {
    dpctl::queue queue;
    auto add = kernel_named("add");
    auto x = queue.upload({0});
    queue.single_task(add, x, 1);

    dpctl::trace trace;
    for (int i = 0; i < 3; ++i) {
        dpctl::trace_span step("step");
        queue.single_task(add, x, 1);
    }
    dpctl::trace_report report = trace.stop();
    CHECK(count_of(report.table, "add") == 3 && count_of(report.table, "span step") == 3);
    CHECK(report.svg.find(">add</text>") != std::string::npos);
    REFUSED(errc::invalid, "stopped already", trace.stop());

    auto path = std::filesystem::temp_directory_path() / ("trace-" + std::to_string(getpid()));
    {
        dpctl::trace kept(path.string());
        dpctl::trace_span span(std::string("in the file"));
    }
    std::ifstream file(path);
    std::string json(std::istreambuf_iterator<char>(file), {});
    std::filesystem::remove(path);
    CHECK(json.find("\"in the file\"") != std::string::npos);
}
