// The device side of cuRAND and hipRAND: see refusals.h.

typedef struct __AS_LOWER(StateXORWOW) { unsigned long long __words[6]; }
    __AS_LOWER(StateXORWOW), __AS_LOWER(StateXORWOW_t);
typedef struct __AS_LOWER(StatePhilox4_32_10) { unsigned long long __words[8]; }
    __AS_LOWER(StatePhilox4_32_10), __AS_LOWER(StatePhilox4_32_10_t);
typedef struct __AS_LOWER(StateMRG32k3a) { unsigned long long __words[6]; }
    __AS_LOWER(StateMRG32k3a), __AS_LOWER(StateMRG32k3a_t);
typedef __AS_LOWER(StateXORWOW) __AS_LOWER(State), __AS_LOWER(State_t);

__AS_REFUSED(void, __AS_LOWER(_init), __AS_LIBRARY)
__AS_REFUSED(unsigned, __AS_LOWER(), __AS_LIBRARY)
__AS_REFUSED(unsigned, __AS_LOWER(_poisson), __AS_LIBRARY)
__AS_REFUSED(uint4, __AS_LOWER(4), __AS_LIBRARY)
__AS_REFUSED(float, __AS_LOWER(_uniform), __AS_LIBRARY)
__AS_REFUSED(float, __AS_LOWER(_normal), __AS_LIBRARY)
__AS_REFUSED(float, __AS_LOWER(_log_normal), __AS_LIBRARY)
__AS_REFUSED(double, __AS_LOWER(_uniform_double), __AS_LIBRARY)
__AS_REFUSED(double, __AS_LOWER(_normal_double), __AS_LIBRARY)
__AS_REFUSED(double, __AS_LOWER(_log_normal_double), __AS_LIBRARY)
__AS_REFUSED(float2, __AS_LOWER(_normal2), __AS_LIBRARY)
__AS_REFUSED(double2, __AS_LOWER(_uniform2_double), __AS_LIBRARY)
__AS_REFUSED(double2, __AS_LOWER(_normal2_double), __AS_LIBRARY)
__AS_REFUSED(float4, __AS_LOWER(_uniform4), __AS_LIBRARY)
__AS_REFUSED(float4, __AS_LOWER(_normal4), __AS_LIBRARY)

#include <atomscope/lacking/end.inc>
