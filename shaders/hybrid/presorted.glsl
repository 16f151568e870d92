// What the steps between neighbouring keys say of the input. After check_order.comp, state.steps
// has either both STEP_UP and STEP_DOWN, or every step that there is.

uint step_between(Key before, Key after)
{
    Key a = ordinal_of(before);
    Key b = ordinal_of(after);
    return a < b ? STEP_UP : a > b ? STEP_DOWN : STEP_TIE;
}

// Reversing keys that tie takes several looks at each, so it needs keys that cannot change.
bool is_monotonic(uint steps)
{
    uint spoilers = STEP_UP | (is_untrusted() ? STEP_TIE : 0);
    return (steps & STEP_DOWN) == 0 || (steps & spoilers) == 0;
}

bool is_reversed(uint steps)
{
    return is_monotonic(steps) && (steps & STEP_DOWN) != 0;
}
