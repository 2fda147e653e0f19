/* Arithmetic past 64 bits, rounding as Python rounds, and the hashes of the checksum. */

#define TWO_TO_32 4294967296.0
#define PLENTY ((int64_t)1 << 61) /* more quanta than any cell can give or take */

static void add_total(nca_total *sum, nca_total more) {
    const uint64_t low = sum->low + more.low;
    sum->high = (int64_t)((uint64_t)sum->high + (uint64_t)more.high + (low < more.low));
    sum->low = low;
}

static void subtract_total(nca_total *sum, nca_total less) {
    sum->high = (int64_t)((uint64_t)sum->high - (uint64_t)less.high - (sum->low < less.low));
    sum->low -= less.low;
}

static nca_total product_of(int64_t a, int64_t b) {
    const uint64_t x = (uint64_t)a, y = (uint64_t)b, half = 0xFFFFFFFFu;
    const uint64_t first = (x >> 32) * (y & half) + ((x & half) * (y & half) >> 32);
    const uint64_t second = (x & half) * (y >> 32) + (first & half);
    const uint64_t high = (x >> 32) * (y >> 32) + (first >> 32) + (second >> 32);
    nca_total product;
    product.high = (int64_t)(high - (a < 0 ? y : 0) - (b < 0 ? x : 0));
    product.low = x * y;
    return product;
}

/* x * part / whole, rounded down, where part is from 0 to whole. */
static int64_t share_of(int64_t x, int64_t part, int64_t whole) {
    const nca_total product = product_of(x, part);
    if (!product.high) return (int64_t)(product.low / (uint64_t)whole);
    uint64_t rest = (uint64_t)product.high, share = 0;
    for (int bit = 63; bit >= 0; bit--) {
        rest = rest << 1 | (product.low >> bit & 1);
        share = share << 1 | (rest >= (uint64_t)whole);
        if (share & 1) rest -= (uint64_t)whole;
    }
    return (int64_t)share;
}

double nca_total_value(nca_total total) {
    if (total.high >= 0) return (double)total.high * TWO_TO_32 * TWO_TO_32 + (double)total.low;
    return -((double)~total.high * TWO_TO_32 * TWO_TO_32 + (double)~total.low + 1);
}

static int is_less(nca_total a, nca_total b) { return a.high != b.high ? a.high < b.high : a.low < b.low; }

/* The double nearest to a / b, by long division. It is 0 unless both are from 1 to 2^124. */
static double ratio_of(nca_total a, nca_total b) {
    const nca_total zero = {0, 0};
    if (!is_less(zero, a) || !is_less(zero, b) || (a.high | b.high) >> 60) return 0;
    double scale = 1;
    int64_t bits = 0;
    for (; is_less(b, a); scale *= 2) add_total(&b, b);
    for (; bits < PLENTY; scale /= 2, add_total(&a, a)) {
        const nca_total taken = {-b.high - (b.low != 0), 0 - b.low};
        bits = 2 * bits + !is_less(a, b);
        if (bits & 1) add_total(&a, taken);
    }
    return (double)(bits | is_less(zero, a)) * 2 * scale;
}

/* Latent heat counts in a total's energy. */
static void count_parcel(nca_total *totals, const nca_parcel *p, int sign) {
    for (int m = 0; m < NCA_MATERIALS; m++) {
        if (!p->quanta[m]) continue;
        add_total(totals + m, product_of(p->quanta[m], sign));
        add_total(totals + NCA_ENERGY, product_of(p->quanta[m], sign * materials[m].latent));
    }
    add_total(totals + NCA_ENERGY, product_of(p->energy, sign));
}

/* The nearest integer, the even one in a tie, and at most PLENTY. The value is volatile so that no
   compiler fuses the caller's last product with the subtraction here. */
static int64_t nearest(double value) {
    const volatile double size = value < 0 ? -value : value;
    const int64_t whole = size < (double)PLENTY ? (int64_t)size : PLENTY;
    const double rest = whole < PLENTY ? size - (double)whole : 0;
    const int64_t rounded = whole + (rest > 0.5 || (rest == 0.5 && whole % 2));
    return value < 0 ? -rounded : rounded;
}

/* A product that no compiler may fuse with the sum that follows, which would round otherwise. */
static double rounded(double product) {
    const volatile double kept = product;
    return kept;
}

static double size_of(double x) { return x < 0 ? -x : x; }
static double clamped(double x, double low, double high) { return x < low ? low : x > high ? high : x; }
static int within(double x, double low, double high) { return x >= low && x <= high; }

/* zlib's CRC-32, carried on from `crc`. */
static uint32_t crc_of(uint32_t crc, const void *bytes, size_t size) {
    crc = ~crc;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const uint8_t *)bytes)[i];
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0xEDB88320u : 0);
    }
    return ~crc;
}

static uint32_t with_text(uint32_t crc, const char *text) {
    return crc_of(crc, text, strlen(text));
}

static uint32_t with_name(uint32_t crc, int m) {
    return crc_of(crc, materials[m].name, materials[m].name_length);
}

static uint64_t bits_of(double x) {
    uint64_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

static uint32_t mixed(uint32_t x) {
    x = (x ^ x >> 16) * 0x85EBCA6Bu;
    x = (x ^ x >> 13) * 0xC2B2AE35u;
    return x ^ x >> 16;
}
