// Random numbers that are the same in every run.

// A position among `count` keys. Even strides would miss the crowding of nearly sorted keys.
uint random_position(uint seed, uint count)
{
    uint bits = (seed + 1) * 0x9e3779b9u;
    bits = (bits ^ bits >> 15) * 0x85ebca6bu;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
    return multiply_high(bits ^ bits >> 16, count);
}
