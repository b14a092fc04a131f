#include <string>

extern "C" __attribute__((noinline)) int from_cxx(int value)
{
    return std::stoi(std::to_string(value)) + 1;
}
