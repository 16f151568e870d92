// What the steps between neighbouring keys say of the input. After check_order.comp, state.steps
// has either both STEP_UP and STEP_DOWN, or every step that there is.

uint step_between(Key before, Key after)
{
    Key a = ordinal_of(before);
    Key b = ordinal_of(after);
    return a < b ? STEP_UP : a > b ? STEP_DOWN : STEP_TIE;
}

bool is_monotonic(uint steps)
{
    return (steps & (STEP_UP | STEP_DOWN)) != (STEP_UP | STEP_DOWN);
}

bool is_reversed(uint steps)
{
    return is_monotonic(steps) && (steps & STEP_DOWN) != 0;
}

// Where reverse.comp puts the keys. It can work in place only if none tie.
Arrays reversed_arrays(uint steps)
{
    if ((steps & STEP_TIE) != 0 && shares_memory(push.buffers.from, push.buffers.to))
        return push.buffers.spare;
    return push.buffers.to;
}
