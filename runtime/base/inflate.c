#include "base/inflate.h"

#include "base/arch.h"

enum { LONGEST_CODE = 15, LITERALS = 288, DISTANCES = 32, END_OF_BLOCK = 256, NO_SYMBOL = 999 };

struct stream {
    const uint8_t *packed;
    size_t bit, bit_count; /* reading goes on past the end, with zeros */
    uint8_t *plain;
    size_t done, size;
};

/* A canonical Huffman code. */
struct code {
    uint16_t count_of_length[LONGEST_CODE + 1];
    uint16_t *symbols; /* in the order of their codes */
};

static unsigned take_bits(struct stream *stream, unsigned count)
{
    unsigned value = 0;

    for (unsigned i = 0; i < count; i++, stream->bit++)
        if (stream->bit < stream->bit_count)
            value |= (stream->packed[stream->bit / 8] >> stream->bit % 8 & 1U) << i;
    return value;
}

static struct code make_code(const uint8_t *lengths, unsigned count, uint16_t *symbols)
{
    struct code code = {.symbols = symbols};

    for (unsigned length = 1; length <= LONGEST_CODE; length++)
        for (unsigned symbol = 0; symbol < count; symbol++)
            if (lengths[symbol] == length) {
                *symbols++ = (uint16_t)symbol;
                code.count_of_length[length]++;
            }
    return code;
}

static unsigned take_symbol(struct stream *stream, const struct code *code)
{
    /* `rank` is the place of the bits so far among the codes that are at least that long. */
    for (unsigned length = 1, rank = 0, shorter = 0; length <= LONGEST_CODE; length++) {
        rank = 2 * rank + take_bits(stream, 1);
        if (rank < code->count_of_length[length])
            return code->symbols[shorter + rank];
        rank -= code->count_of_length[length];
        shorter += code->count_of_length[length];
    }
    return NO_SYMBOL;
}

/* Lengths and distances come in groups of 2^bits symbols, each with one more bit after it. */
static size_t take_amount(struct stream *stream, unsigned symbol, unsigned bits)
{
    unsigned group = 1U << bits;

    if (symbol < 2 * group)
        return symbol;
    unsigned extra = symbol / group - 1;
    return ((size_t)(group + symbol % group) << extra) + take_bits(stream, extra);
}

static bool unpack_symbols(struct stream *stream, const uint8_t *lengths, unsigned literal_count,
                           unsigned distance_count)
{
    enum { LONGEST_COPY = 258, LAST_SYMBOL = 285 };
    uint16_t symbols[LITERALS + DISTANCES];
    const struct code literals = make_code(lengths, literal_count, symbols),
                      distances =
                          make_code(lengths + literal_count, distance_count, symbols + LITERALS);

    for (unsigned symbol; (symbol = take_symbol(stream, &literals)) != END_OF_BLOCK;) {
        if (symbol > LAST_SYMBOL || stream->done == stream->size)
            return false;
        if (symbol < END_OF_BLOCK) {
            stream->plain[stream->done++] = (uint8_t)symbol;
            continue;
        }
        size_t length = symbol == LAST_SYMBOL
                            ? LONGEST_COPY
                            : 3 + take_amount(stream, symbol - END_OF_BLOCK - 1, 2);
        if ((symbol = take_symbol(stream, &distances)) == NO_SYMBOL)
            return false;
        size_t distance = 1 + take_amount(stream, symbol, 1);
        if (distance > stream->done || length > stream->size - stream->done)
            return false;
        for (; length--; stream->done++)
            stream->plain[stream->done] = stream->plain[stream->done - distance];
    }
    return true;
}

static bool unpack_fixed(struct stream *stream, uint8_t *lengths)
{
    for (unsigned i = 0; i < LITERALS + DISTANCES; i++)
        lengths[i] = i >= LITERALS ? 5 : i >= 280 || i < 144 ? 8 : i >= 256 ? 7 : 9;
    return unpack_symbols(stream, lengths, LITERALS, DISTANCES);
}

static bool unpack_dynamic(struct stream *stream, uint8_t *lengths)
{
    enum { REPEAT = 16, FEW_ZEROS, MANY_ZEROS, LENGTH_SYMBOLS };
    static const uint8_t order[LENGTH_SYMBOLS] = {16, 17, 18, 0, 8,  7, 9,  6, 10, 5,
                                                  11, 4,  12, 3, 13, 2, 14, 1, 15};
    uint16_t symbols[LENGTH_SYMBOLS];
    unsigned literal_count = 257 + take_bits(stream, 5), distance_count = 1 + take_bits(stream, 5),
             given = 4 + take_bits(stream, 4);

    for (unsigned i = 0; i < LENGTH_SYMBOLS; i++)
        lengths[order[i]] = (uint8_t)take_bits(stream, i < given ? 3 : 0);
    const struct code code = make_code(lengths, LENGTH_SYMBOLS, symbols);
    for (unsigned done = 0; done < literal_count + distance_count;) {
        unsigned symbol = take_symbol(stream, &code);
        unsigned times = symbol < REPEAT        ? 1
                         : symbol == MANY_ZEROS ? 11 + take_bits(stream, 7)
                                                : 3 + take_bits(stream, symbol == REPEAT ? 2 : 3);
        if (symbol == NO_SYMBOL || (symbol == REPEAT && !done) ||
            done + times > literal_count + distance_count)
            return false;
        for (; times--; done++)
            lengths[done] = symbol < REPEAT    ? (uint8_t)symbol
                            : symbol == REPEAT ? lengths[done - 1]
                                               : 0;
    }
    return unpack_symbols(stream, lengths, literal_count, distance_count);
}

static bool unpack_stored(struct stream *stream)
{
    stream->bit = ROUND_UP(stream->bit, 8);
    size_t length = take_bits(stream, 16);

    if ((length ^ take_bits(stream, 16)) != UINT16_MAX || length > stream->size - stream->done)
        return false;
    while (length--)
        stream->plain[stream->done++] = (uint8_t)take_bits(stream, 8);
    return true;
}

bool inflate_zlib(const uint8_t *packed, size_t packed_size, uint8_t *plain, size_t size)
{
    enum { HEADER_BITS = 16, STORED = 0, FIXED, DYNAMIC };
    struct stream stream = {packed, HEADER_BITS, 8 * packed_size, plain, 0, size};
    uint8_t lengths[LITERALS + DISTANCES];

    for (bool is_last = false; !is_last;) {
        is_last = take_bits(&stream, 1);
        unsigned kind = take_bits(&stream, 2);
        bool is_whole = kind == STORED  ? unpack_stored(&stream)
                        : kind == FIXED ? unpack_fixed(&stream, lengths)
                                        : kind == DYNAMIC && unpack_dynamic(&stream, lengths);
        if (!is_whole || stream.bit > stream.bit_count)
            return false;
    }
    return stream.done == size;
}
