// Each work-item moves words of the type WORD. AXES(F) applies F to the number of each axis, the
// fastest first. Strides count words.

#define PARAMETERS(n) , ulong len##n, long to##n, long from##n

#define LOCATE(n)                                                                                  \
    if (rest) {                                                                                    \
        ulong outer = rest < len##n ? 0 : rest / len##n;                                           \
        long index = rest - outer * len##n;                                                        \
        to_offset += index * to##n;                                                                \
        from_offset += index * from##n;                                                            \
        rest = outer;                                                                              \
    }

#define FOR_EACH_WORD(statement)                                                                   \
    for (ulong word = get_global_id(0); word < words; word += get_global_size(0)) {                \
        ulong rest = word;                                                                         \
        long to_offset = 0, from_offset = 0;                                                       \
        AXES(LOCATE)                                                                               \
        statement;                                                                                 \
    }

kernel void strided_copy(global WORD *to, global const WORD *from, ulong words AXES(PARAMETERS)) {
    FOR_EACH_WORD(to[to_offset] = from[from_offset])
}

kernel void strided_fill(global WORD *to, ulong16 pattern, ulong words AXES(PARAMETERS)) {
    union {
        ulong16 whole;
        WORD words[sizeof(ulong16) / sizeof(WORD)];
    } element;
    element.whole = pattern;
    FOR_EACH_WORD(to[to_offset] = element.words[from_offset])
}
