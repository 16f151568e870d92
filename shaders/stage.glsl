// Keys and values in shared memory, where they are put in order before a coalesced write.
//
// The includer declares the shared array `stage` and defines STAGED, the number of slots. Low and
// high words lie STAGED apart, which keeps neighbouring slots in neighbouring banks.

void stage_key(uint slot, Key key)
{
    stage[slot] = uint(key);
#if KEY_BYTES == 8
    stage[STAGED + slot] = top_word(key);
#endif
}

Key staged_key(uint slot)
{
#if KEY_BYTES == 8
    return pack64(uvec2(stage[slot], stage[STAGED + slot]));
#else
    return stage[slot];
#endif
}

void stage_value(uint slot, Value value)
{
    stage[slot] = value.x;
    if (VALUE_WORDS == 2)
        stage[STAGED + slot] = value.y;
}

Value staged_value(uint slot)
{
    return Value(stage[slot], VALUE_WORDS == 2 ? stage[STAGED + slot] : 0);
}
