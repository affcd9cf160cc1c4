static $TYPE $NAME(local ulong *scratch, $TYPE value, uint from) {
    if (spv_local_id() == from) *scratch = as_$BITS(value);
    spv_barrier();
    $BITS result = *scratch;
    spv_barrier();
    return as_$TYPE(result);
}
