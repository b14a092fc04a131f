// Deep chains of inlined calls, through templates, lambdas and blocks.
#include <algorithm>
#include <map>
#include <vector>

int main(int argc, char **)
{
    std::map<int, int> prices;
    std::vector<int> keys;

    for (int i = 0; i < 100 * argc; i++)
        keys.push_back(prices[i * 7 % 31]++);
    std::sort(keys.begin(), keys.end(), [&](int a, int b) { return prices[a] < prices[b]; });
    return keys[0];
}
