/*
 * mock-sortd is the real daemon with a GPU that tests can steer. It sorts rightly, except that a
 * sort whose first u32 key is one of these does as the key says. Its device buffers have no host
 * memory, as on real hardware. It has a device for each index in --devices, and aborts if one of
 * them is given a buffer that another attached.
 */
#pragma once

enum {
    MOCK_HOLD = 0x7e570001,      /* occupy the lane, or a reserve's worker, until it changes */
    MOCK_NO_MEMORY = 0x7e570002, /* refuse the job, though it was accepted */
    MOCK_LOSE_DEVICE = 0x7e570003,
};

enum {
    MOCK_LANES = 2,
    MOCK_WORTHWHILE_COUNT = 100,
    MOCK_MAX_COUNT = 1 << 20, /* it accepts no larger sort at once, for lack of memory */
    MOCK_MEMORY_BYTES = 1 << 20,
};
