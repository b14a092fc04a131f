/* C++ functions of many shapes, each called once, for KPRF_EXCLUDE. */
#include <string>

namespace geo
{
enum class Axis { x, y };

template <typename T, Axis A> struct Vec {
    Vec()
    {
    }
    ~Vec()
    {
    }
    T norm(int, int) const
    {
        return 0;
    }
    void operator*(int)
    {
    }
    void operator<(int)
    {
    }
    void operator()(int)
    {
    }
    void operator[](int)
    {
    }
};

template <typename T> const T *first(const T *items)
{
    return items;
}
} // namespace geo

namespace
{
std::string *label(int)
{
    return nullptr;
}
} // namespace

static int holder(int value)
{
    return [](int inner) { return inner; }(value);
}

int main()
{
    geo::Vec<double, geo::Axis::y> vec;

    vec.norm(1, 2);
    vec.operator*(1);
    vec.operator<(1);
    vec(1);
    vec[1];
    geo::first("text");
    label(1);
    return holder(0);
}
