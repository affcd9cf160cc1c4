// The buffer tier's rows. Raw OpenCL uses a `cl_mem` here, as a program for such a driver would.

#include "bench.h"

#include <string.h>
#include <unistd.h>

static cl_mem raw_filled(const Raw *r, size_t bytes, uint32_t word) {
    cl_mem memory = clCreateBuffer(r->context, CL_MEM_READ_WRITE, bytes, NULL, NULL);
    CHECK(memory);
    FINISH(clEnqueueFillBuffer, memory, &word, 4, 0, bytes);
    return memory;
}

static void raw_expect(const Raw *r, cl_mem memory, size_t bytes, uint32_t word) {
    uint32_t last = ~word;
    FINISH(clEnqueueReadBuffer, memory, CL_FALSE, bytes - 4, 4, &last);
    CHECK(last == word);
    clReleaseMemObject(memory);
}

static cl_event raw_add(const Raw *r, cl_mem memory, size_t words, uint32_t k) {
    cl_event event;
    CL(clSetKernelArg(r->add, 0, sizeof memory, &memory));
    CL(clSetKernelArg(r->add, 1, sizeof k, &k));
    CL(clEnqueueNDRangeKernel(r->queue, r->add, 1, NULL, &words, NULL, 0, NULL, &event));
    return event;
}

static double raw_stream(const Raw *r, size_t bytes) {
    cl_mem x = raw_filled(r, bytes, 0);
    double seconds = TIME(STREAM, cl_event event = raw_add(r, x, bytes / 4, i);
                          if (i == STREAM - 1) CL(clWaitForEvents(1, &event));
                          clReleaseEvent(event));
    return raw_expect(r, x, bytes, STREAM_SUM), seconds;
}

static double raw_round_trip(const Raw *r, size_t bytes) {
    cl_mem x = raw_filled(r, bytes, 0);
    double seconds = TIME(STREAM, cl_event event = raw_add(r, x, bytes / 4, i);
                          CL(clWaitForEvents(1, &event)); clReleaseEvent(event));
    return raw_expect(r, x, bytes, STREAM_SUM), seconds;
}

// A launch on the word that lies `offset` bytes into an allocation. Raw OpenCL has no such pointer,
// so it is given a buffer of one word.
static double interior_round_trip(const Library *l, size_t offset) {
    char *x = filled(l, offset + 4, 0);
    double seconds = TIME(STREAM, finish(l, add(l, x + offset, 1, i)));
    return expect(l, x, offset + 4, STREAM_SUM), seconds;
}

static double raw_word_round_trip(const Raw *r, size_t) { return raw_round_trip(r, 4); }

static double raw_upload(const Raw *r, size_t bytes) {
    cl_mem x = raw_filled(r, bytes, 0);
    void *host = host_memory(bytes, 1);
    double seconds = TIME(repeats(bytes), FINISH(clEnqueueWriteBuffer, x, CL_FALSE, 0, bytes, host));
    return raw_expect(r, x, bytes, 0x01010101), seconds;
}

static double raw_download(const Raw *r, size_t bytes) {
    cl_mem x = raw_filled(r, bytes, 0x02020202);
    unsigned char *host = host_memory(bytes, 0);
    double seconds = TIME(repeats(bytes), FINISH(clEnqueueReadBuffer, x, CL_FALSE, 0, bytes, host));
    CHECK(host[0] == 2 && memcmp(host, host + 1, bytes - 1) == 0);
    return clReleaseMemObject(x), seconds;
}

const Row BUFFER_ROWS[] = {
    {"Launch, in a stream", stream, raw_stream, 4},
    {"Launch and wait", round_trip, raw_round_trip, 4},
    {"Launch 4096 bytes into an allocation, and wait", interior_round_trip, raw_word_round_trip, 4096},
    {"Launch 4 bytes into an allocation, and wait", interior_round_trip, raw_word_round_trip, 4},
    {"Copy 64 MiB from host memory", upload, raw_upload, 64 * MIB},
    {"Copy 64 MiB to host memory", download, raw_download, 64 * MIB},
    {0},
};

static double resident_mib(void) {
    size_t pages;
    FILE *file = fopen("/proc/self/statm", "r");
    CHECK(file && fscanf(file, "%*u %zu", &pages) == 1);
    fclose(file);
    return (double)pages * (double)sysconf(_SC_PAGESIZE) / MIB;
}

void print_memory_held(const Library *l) {
    enum { LIVE = 256, BYTES = 64 * KIB };
    char *live[LIVE];
    double before = resident_mib();
    for (int i = 0; i < LIVE; i++) live[i] = filled(l, BYTES, 0);
    printf("\n| Allocations replaced, of %zu MiB that are live | Resident memory gained |\n|--:|--:|\n",
           LIVE * BYTES / MIB);
    for (int done = 0, next = 1000; done < 100000; next *= 10) {
        for (; done < next; done++) {
            char **x = &live[done % LIVE];
            release(l, *x);
            *x = filled(l, BYTES, 0);
            // Each offset is another interior pointer.
            finish(l, add(l, *x + 4 * (done % (BYTES / 4)), 1, 1));
        }
        printf("| %d | %.1f MiB |\n", done, resident_mib() - before);
    }
    for (int i = 0; i < LIVE; i++) release(l, live[i]);
}
