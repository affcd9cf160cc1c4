static $BITS $NAME(private $ACCESS *p, $PARAMETERS) {
    $BITS a = *p;
    *p = $UPDATE;
    return a;
}
