// libclc's functions that are wrong by more than their last bits for some input: a denormal, a signed zero, or a number
// near the type's limit. Each `corrected_NAME` stands in for NAME, and must be listed in `corrected_math.rs`.

#define FUNCTION __attribute__((overloadable))

// libclc gives zero for a float result that would be denormal. The square of the result for half the argument is not.
#define EXPONENTIAL(name, lowest_normal)           \
    FUNCTION float corrected_##name(float x) {     \
        bool is_tiny = x < lowest_normal;          \
        float result = name(is_tiny ? x / 2 : x);  \
        return is_tiny ? result * result : result; \
    }
EXPONENTIAL(exp2, -126)
EXPONENTIAL(exp10, -37.9297f)

// libclc's has the same fault, and divides. This splits x into n ln 2 + r, and takes a polynomial for the exponential of r.
FUNCTION float corrected_exp(float x) {
#pragma OPENCL FP_CONTRACT ON
    x = x < -104 ? -104 : x > 89 ? 89 : x;
    // Adding this much rounds to a whole number, and leaves that in the low bits.
    const float shift = 0x1.8p23f, shifted = x * M_LOG2E_F + shift, n = shifted - shift;
    // The first part of ln 2 is so short that its product is exact.
    const float r = (x - n * 0.693359375f) + n * 2.1219444e-4f;
    const float tail = (((1.3926376e-3f * r + 8.3633331e-3f) * r + 4.1666554e-2f) * r + 0.16666576f) * r + 0.5f;
    // 2^n may be out of range where the result is not, so it is applied in two halves.
    const int whole = as_int(shifted) - as_int(shift), first = whole >> 1;
    return (1 + (tail * r * r + r)) * as_float((first + 127u) << 23) * as_float((whole - first + 127u) << 23);
}

FUNCTION float corrected_pow(float x, float y) {
    float result = pow(x, y);
    if (result != 0 || x == 0) return result;
    float root = pow(__builtin_fabsf(x), y / 2);
    return __builtin_copysignf(root * root, result);
}
// From 2^64 up, every exponent gives 0, 1 or infinity. libclc overflows on the largest ones.
FUNCTION double corrected_pow(double x, double y) { return pow(x, y > 0x1p64 ? 0x1p64 : y < -0x1p64 ? -0x1p64 : y); }

FUNCTION float corrected_erfc(float x) { return x > 9 ? (float)erfc((double)x) : erfc(x); }
FUNCTION float corrected_lgamma(float x) { return __builtin_isinf(x) ? INFINITY : lgamma(x); }

// libclc takes the exponential of lgamma, which loses bits as that grows. So step to where it is small. Below zero the
// result is kept large until the end, so that a denormal one is rounded only once.
FUNCTION double corrected_tgamma(double x) {
    if (__builtin_fabs(x) < 0x1p-60) return 1 / x;
    if (x < 0 && x == __builtin_floor(x)) return NAN;
    if (x < -200) return __builtin_copysign(0.0, sinpi(x));
    if (!(x < 172)) return x * INFINITY;
    double scale = x < 0 ? 0x1p-300 : 1, result = 1 / scale;
    for (; x < 1; ++x) result /= x;
    while (x > 2) result *= --x;
    return result * tgamma(x) * scale;
}
FUNCTION float corrected_tgamma(float x) { return corrected_tgamma((double)x); }

#define ODD(name) FUNCTION double corrected_##name(double x) { return x == 0 ? x : name(x); }
ODD(asin) ODD(atan) ODD(erf) ODD(expm1) ODD(sin) ODD(tan)

#define SIGNED_ZEROS(Real)                  \
    FUNCTION Real corrected_sinpi(Real x) { \
        Real result = sinpi(x);             \
        return result == 0 ? 0 * x : result; \
    }                                       \
    FUNCTION Real corrected_cospi(Real x) { return cospi(x) + 0; }
SIGNED_ZEROS(float)
SIGNED_ZEROS(double)

static double power_of_two(int exponent) { return as_double((long)(exponent + 1023) << 52); }

FUNCTION float corrected_ldexp(float x, int exponent) { return x * power_of_two(clamp(exponent, -300, 300)); }
// Steps down stop 53 bits short of the denormals, so that only the last multiplication rounds.
FUNCTION double corrected_ldexp(double x, int exponent) {
    for (int step = 0; step < 2; ++step) {
        int part = exponent > 1023 ? 1023 : exponent < -1022 ? 53 - 1022 : 0;
        x *= power_of_two(part), exponent -= part;
    }
    return x * power_of_two(clamp(exponent, -1022, 1023));
}

typedef struct {
    double rest;
    uint quotient;
} Division;

// Long division of sizes, a bit at a time. Every subtraction is exact. `x` is finite, and `y` is above zero.
static Division divide(double x, double y) {
    if (x < y) return (Division){x, 0};
    int steps = ilogb(x) - ilogb(y);
    uint quotient = 0;
    for (double multiple = corrected_ldexp(y, steps); steps >= 0; --steps, multiple /= 2) {
        quotient = quotient * 2 + (x >= multiple);
        if (x >= multiple) x -= multiple;
    }
    return (Division){x, quotient};
}

static bool has_remainder(double x, double y) { return __builtin_isfinite(x) && y != 0 && y == y; }

// It takes no pointer, so it counts as a library function and stays out of line.
static __attribute__((noinline)) Division divide_to_nearest(double x, double y) {
    if (!has_remainder(x, y)) return (Division){NAN, 0};
    double size = __builtin_fabs(y);
    Division result = divide(__builtin_fabs(x), size);
    double beyond = size - result.rest;
    if (beyond < result.rest || (beyond == result.rest && result.quotient & 1))
        result.rest = -beyond, ++result.quotient;
    return (Division){__builtin_signbit(x) ? -result.rest : result.rest, result.quotient};
}

// libclc's are quicker, and right for ordinary sizes.
static FUNCTION bool is_ordinary(float x) { return __builtin_fabsf(x) >= 0x1p-100f; }
static FUNCTION bool is_ordinary(double x) { return __builtin_fabs(x) < 0x1p1000; }

#define REMAINDERS(Real)                                                                                          \
    FUNCTION Real corrected_fmod(Real x, Real y) {                                                                \
        if (is_ordinary(x) && is_ordinary(y)) return fmod(x, y);                                                  \
        return has_remainder(x, y) ? __builtin_copysign(divide(__builtin_fabs(x), __builtin_fabs(y)).rest, x) : NAN; \
    }                                                                                                             \
    FUNCTION Real corrected_remainder(Real x, Real y) {                                                           \
        return is_ordinary(x) && is_ordinary(y) ? remainder(x, y) : divide_to_nearest(x, y).rest;                 \
    }                                                                                                             \
    FUNCTION Real corrected_remquo(Real x, Real y, int *quotient) {                                               \
        Division result = divide_to_nearest(x, y);                                                                \
        *quotient = ((x < 0) == (y < 0) ? 1 : -1) * (int)(result.quotient & 127);                                 \
        return result.rest;                                                                                       \
    }
REMAINDERS(float)
REMAINDERS(double)
