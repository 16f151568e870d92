// What the steps between neighbouring keys say of the input. After check_order.comp, state.steps
// has either every step that there is, or enough of them to show that the keys are not presorted.

uint step_between(Key before, Key after)
{
    Key a = ordinal_of(before);
    Key b = ordinal_of(after);
    return a < b ? STEP_UP : a > b ? STEP_DOWN : STEP_TIE;
}

bool is_in_order(uint steps)
{
    return (steps & STEP_DOWN) == 0;
}

bool is_few_runs(uint steps)
{
    return (steps & (STEP_DOWN | STEP_OFTEN_DOWN)) == STEP_DOWN;
}

// Reversing keys that tie takes several looks at each, so it needs keys that cannot change.
bool is_reversed(uint steps)
{
    uint spoilers = STEP_UP | (is_untrusted() ? STEP_TIE : 0);
    return (steps & (STEP_OFTEN_DOWN | spoilers)) == STEP_OFTEN_DOWN;
}

bool is_presorted(uint steps)
{
    return (steps & STEP_OFTEN_DOWN) == 0 || is_reversed(steps);
}

uint merge_passes()
{
    return is_few_runs(state.steps) ? findMSB(state.descents) + 1 : 0;
}
