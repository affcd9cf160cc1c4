static $BITS $NAME(volatile $SPACE $BITS *p, $BITS b) {
    $BITS a, seen = *p;
    do {
        a = seen;
        seen = $CMPXCHG(p, a, $UPDATE);
    } while (seen != a);
    return a;
}
