// The fragments and operations of nvcuda::wmma and rocwmma, inside either namespace: see refusals.h.

struct matrix_a;
struct matrix_b;
struct accumulator;
struct row_major;
struct col_major;
enum layout_t { mem_row_major, mem_col_major };

// A format that has no type of its own, such as tf32, names the type that holds it.
template <class Element, class = void> struct Storage { typedef Element type; };
template <class Element> struct Storage<Element, decltype(void(sizeof(typename Element::__storage)))> {
    typedef typename Element::__storage type;
};

template <class Use, int Rows, int Columns, int Depth, class Element, class Layout = void> struct fragment {
    typedef typename Storage<Element>::type element_type, storage_element_type;
    enum { num_elements = 8, num_storage_elements = 8 };
    element_type x[num_elements];

    __AS_BOTH element_type &operator[](int index) { return x[index]; }
    static __AS_BOTH constexpr int size() { return num_elements; }
};

__AS_REFUSED(void, fill_fragment, "matrix instructions")
__AS_REFUSED(void, load_matrix_sync, "matrix instructions")
__AS_REFUSED(void, store_matrix_sync, "matrix instructions")
__AS_REFUSED(void, mma_sync, "matrix instructions")
