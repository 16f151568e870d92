// A round of selection cuts the orders from low to high into rows by one digit. The orders below
// them have row 0, and those above have none.

layout(buffer_reference, std430, buffer_reference_align = 8) buffer SelectionRef { Selection it; };

#define selection SelectionRef(push.state_address).it

const uint NO_ROW = ~0u;

Key round_low = Key(selection.low);
Key round_high = Key(selection.high);
uint round_shift = selection.shift;

uint row_of(Key order)
{
    uint row = order < round_low ? 0 : 1 + uint((order - round_low) >> round_shift);
    return order > round_high ? NO_ROW : row;
}
