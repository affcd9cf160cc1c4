static $TYPE $NAME(uint width, uint among, $TYPE value, uint from) {
    ulong bits = as_$BITS(value), result = spv_shuffle(width, among, (uint)bits, from);
    if (sizeof value > 4) result |= (ulong)spv_shuffle(width, among, (uint)(bits >> 32), from) << 32;
    return as_$TYPE(($BITS)result);
}
