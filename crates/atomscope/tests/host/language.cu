// Host code that is hard to make a twin of. It must give the same results in a check as outside one.
#include <setjmp.h>
#include <stdarg.h>

#include <algorithm>
#include <cerrno>
#include <complex>
#include <functional>
#include <memory>
#include <regex>
#include <stdexcept>

#include "scenarios.h"

__attribute__((noinline)) long sum_of(int count, ...) {
    va_list list;
    va_start(list, count);
    long sum = 0;
    while (count--) sum += va_arg(list, double);
    va_end(list);
    return sum;
}

struct Base {
    virtual ~Base() = default;
    virtual int value() const = 0;
};
struct Other { virtual int other() const { return 1; } };
struct Derived : Other, Base {
    int *cell;
    Derived(int *cell);
    int value() const override { return *cell ? *cell : throw std::runtime_error("zero"); }
};
Derived::Derived(int *cell) : cell(cell) {}

inline int &counter() { static int count; return count; }
static thread_local std::string own_name = "main";
__attribute__((weak)) int replaceable() { return 5; }
extern "C" int original() { return ++counter(); }
extern "C" int aliased() __attribute__((alias("original")));

CORRECT(calls) {
    EXPECT(sum_of(9, 1., 2., 3., 4., 5., 6., 7., 8., 9.) == 45);
    int *cell = managed(1);
    std::unique_ptr<Base> object = std::make_unique<Derived>(cell);
    try {
        sink = object->value();
        EXPECT(false);
    } catch (const std::exception &error) {
        *cell = strlen(error.what());
    }
    EXPECT(object->value() == 4 && own_name == "main" && replaceable() == 5);
    int (*volatile pointer)() = original;
    EXPECT(pointer == original && pointer() == 1 && aliased() == 2 && counter() == 2);
    EXPECT(std::regex_match("abc", std::regex("a.c")));
    EXPECT(std::complex<double>(sink * 0, 1) * std::complex<double>(0, 1) == -1.);
    errno = 0;
    EXPECT(!fopen("/no/such/file", "r") && (*cell = 1) && errno == ENOENT);
}

static jmp_buf escape;
CORRECT(jumps) {
    int *cells = managed(3);
    cells[0] = 3, cells[1] = 1, cells[2] = 2;
    qsort(cells, 3, 4, [](const void *left, const void *right) { return *(int *)left - *(int *)right; });
    if (!setjmp(escape)) std::function<void()>([] { longjmp(escape, 1); })();
    EXPECT(std::is_sorted(cells, cells + 3));
}

// These get no twins, so they count as unseen code.
__attribute__((noinline)) int interpret(const int *code) {
    static void *const steps[] = {&&stop, &&add};
    int total = 0;
    goto *steps[*code++];
add:
    total++;
    goto *steps[*code++];
stop:
    return total;
}
__attribute__((noinline)) void labelled() { asm volatile("only_once_in_this_program: nop"); }

CORRECT(labels) {
    int *code = managed(3);
    code[0] = code[1] = 1;
    labelled();
    EXPECT(interpret(code) == 2);
}
