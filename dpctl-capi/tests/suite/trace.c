/* Traces and spans. */

#include "harness.h"

#include <unistd.h>

/* The count in the table's row that starts with `name`, or 0. */
static int count_of(const char *table, const char *name) {
    const char *row = strstr(table, name);
    return row ? atoi(row + strlen(name)) : 0;
}

TEST(a_trace_counts_the_commands_and_spans_between_its_start_and_stop) {
    DPCTLSyclQueueRef queue = new_queue(DPCTL_IN_ORDER);
    DPCTLSyclKernelRef kernel = kernel_named(queue, "add");
    int *data = shared_ints(queue, 4);
    OWN(add(kernel, queue, data, 4, 1, NULL));
    DPCTLTraceSpan_Delete(DPCTLTraceSpan_Create("too early"));

    char path[1024];
    snprintf(path, sizeof path, "%s/trace-XXXXXX", getenv("TMPDIR"));
    CHECK(close(mkstemp(path)) == 0);
    DPCTLTraceRef trace = DPCTLTrace_Start(path);
    REFUSED(DPCTLTrace_Start(path), RUNTIME, "another trace is being written there");
    DPCTLTraceSpanRef span = DPCTLTraceSpan_Create("<b>\xff");
    for (int i = 0; i < 3; ++i) OWN(add(kernel, queue, data, 4, 10, NULL));
    DPCTLTraceSpan_Delete(span);
    DPCTLTraceReportRef report = DPCTLTrace_Stop(trace);
    REFUSED(DPCTLTrace_Stop(trace), INVALID, "stopped already");
    DPCTLTrace_Delete(trace);
    DPCTLQueue_Wait(queue);
    CHECK(data[3] == 34);

    const char *table = OWN(DPCTLTraceReport_GetTable(report));
    CHECK(count_of(table, "\nadd ") == 3 && count_of(table, "\nspan <b>\xef\xbf\xbd ") == 1);
    CHECK(!strstr(table, "too early"));
    const char *svg = OWN(DPCTLTraceReport_GetSVG(report));
    CHECK(strstr(svg, ">add</text>") && !strstr(svg, "<b>"));
    DPCTLTraceReport_Delete(report);

    static char json[1 << 16];
    FILE *file = fopen(path, "r");
    CHECK(file && fread(json, 1, sizeof json - 1, file) > 0 && strstr(json, "\"global_size\":[4]"));
    fclose(file);
}
