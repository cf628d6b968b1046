// <bits/stdc++.h> for libc++ on WebAssembly: the standard headers that work without threads.
#pragma once
#pragma GCC system_header

#include <cassert>
#include <cctype>
#include <cerrno>
#include <cfenv>
#include <cfloat>
#include <cinttypes>
#include <climits>
#include <clocale>
#include <cmath>
#include <cstdarg>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <cwchar>
#include <cwctype>
#include <algorithm>
#include <array>
#include <bitset>
#include <chrono>
#include <complex>
#include <deque>
#include <exception>
#include <forward_list>
#include <fstream>
#include <functional>
#include <initializer_list>
#include <iomanip>
#include <ios>
#include <iostream>
#include <istream>
#include <iterator>
#include <limits>
#include <list>
#include <locale>
#include <map>
#include <memory>
#include <new>
#include <numeric>
#include <ostream>
#include <queue>
#include <random>
#include <ratio>
#include <regex>
#include <set>
#include <sstream>
#include <stack>
#include <stdexcept>
#include <streambuf>
#include <string>
#include <system_error>
#include <tuple>
#include <type_traits>
#include <typeindex>
#include <typeinfo>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <valarray>
#include <vector>
#include <any>
#include <bit>
#include <charconv>
#include <compare>
#include <concepts>
#include <numbers>
#include <optional>
#include <ranges>
#include <span>
#include <string_view>
#include <variant>
#include <version>

namespace std {
// These two of g++'s own functions are common in contests. libc++'s __gcd takes no signed numbers.
template <class Number> constexpr Number __nsjudge_gcd(Number a, Number b) {
    return b == 0 ? a : __nsjudge_gcd<Number>(b, a % b);
}
template <class Number> constexpr Number __lg(Number n) { return 63 - __builtin_clzll(n); }
}  // namespace std
#define __gcd __nsjudge_gcd

#if defined(_LIBCPP_HAS_NO_THREADS) && !defined(_LIBCPP_THREAD) && _LIBCPP_VERSION < 170000
namespace std {
class __attribute__((unavailable("WebAssembly programs have no threads"))) thread {};
}
#endif
