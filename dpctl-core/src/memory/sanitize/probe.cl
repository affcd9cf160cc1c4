// Looks at `count` bytes from `start` on, and adds what it finds to `answer`, which begins as zeros.
//
// For a digest, answer[0] becomes a sum that any change of one word alters. Otherwise the bytes that
// differ from `pattern` are put right. answer[0] then counts the bytes from the first of them to the
// end, and answer[1] those from the start to the last of them.

typedef union { uint word; uchar bytes[4]; } word_t;

// For each offset, this maps different values to different results.
uint scramble(uint value, uint offset) {
    uint x = (value ^ (offset * 0x9E3779B1u)) * 0x85EBCA6Bu;
    return (x ^ (x >> 15)) * 0xC2B2AE35u;
}

void repair(global uchar *bytes, uint offset, uint count, uchar expected, uint *found) {
    if (bytes[offset] != expected) {
        bytes[offset] = expected;
        found[0] = max(found[0], count - offset);
        found[1] = max(found[1], offset + 1);
    }
}

kernel void dpctl_sanitize_probe(global uchar *region, ulong start, uint count, uint is_digest,
                                 uint pattern, global uint *answers, uint slot) {
    global uchar *bytes = region + start;
    uint head = min(count, (uint)(-start % 4)), words = (count - head) / 4;
    global const uint *aligned = (global const uint *)(bytes + head);
    // Each group takes one stretch of whole words, and the first work-item the bytes at both ends.
    uint share = words / get_num_groups(0) + 1, step = get_local_size(0);
    uint first = get_group_id(0) * share + get_local_id(0);
    uint end = min(words, (uint)(get_group_id(0) + 1) * share);
    uint loose = get_global_id(0) == 0 ? count - 4 * words : 0;

    global uint *answer = answers + 2 * slot;
    if (is_digest) {
        uint sum = 0;
        for (uint i = first; i < end; i += step) sum += scramble(aligned[i], head + 4 * i);
        for (uint i = 0; i < loose; i++) {
            uint offset = i < head ? i : i + 4 * words;
            sum += scramble(bytes[offset], offset);
        }
        if (sum) atomic_add(answer, sum);
        return;
    }
    word_t expected = {pattern};
    uint found[2] = {0, 0};
    for (uint i = first; i < end; i += step)
        if (aligned[i] != pattern)
            for (uint k = 0; k < 4; k++) repair(bytes, head + 4 * i + k, count, expected.bytes[k], found);
    for (uint i = 0; i < loose; i++) {
        uint offset = i < head ? i : i + 4 * words;
        repair(bytes, offset, count, expected.bytes[(start + offset) % 4], found);
    }
    if (found[0]) {
        atomic_max(answer, found[0]);
        atomic_max(answer + 1, found[1]);
    }
}
