/* Checks the runtime's inflate against zlib, on seeded random inputs. Then it damages each. */
#include <string.h>
#include <zlib.h>

#include "../../../runtime/base/inflate.h"

enum { LARGEST = 70000 };

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return *state >> 32;
}

int main(void)
{
    static uint8_t plain[LARGEST], packed[2 * LARGEST], unpacked[LARGEST];
    uint64_t seed = 1;

    for (int round = 0; round < 120; round++) {
        size_t size = next_random(&seed) % (round % 8 ? 600 : LARGEST);
        uint64_t alphabet = 1 + next_random(&seed) % 256, repeats = next_random(&seed) % 400;
        uLongf packed_size = sizeof packed;
        for (size_t i = 0, back = 0; i < size; i++) {
            if (next_random(&seed) % (repeats + 1) == 0)
                back = next_random(&seed) % 2 ? next_random(&seed) % (i + 1) : 0;
            plain[i] = back ? plain[i - back] : (uint8_t)(next_random(&seed) % alphabet);
        }
        compress2(packed, &packed_size, plain, size, round % 10);
        uint8_t *end = unpacked + LARGEST - size;
        if (!inflate_zlib(packed, packed_size, end, size) || memcmp(plain, end, size) != 0 ||
            inflate_zlib(packed, packed_size - 6, end, size))
            return 1;
        packed[next_random(&seed) % packed_size] ^= (uint8_t)next_random(&seed);
        inflate_zlib(packed, packed_size, end, size);
    }
    return 0;
}
