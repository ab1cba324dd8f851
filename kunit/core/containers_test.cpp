// SPDX-License-Identifier: GPL-2.0
#include "../test.hpp"

#include <planar/list.hpp>
#include <planar/xarray.hpp>

using namespace planar;
using namespace planar::test;

namespace {

struct Item {
    u32 added_at; // It is 0 while the item is not listed.
    ListLink<Item> link;
};

} // namespace

TEST(core_containers, list_keeps_the_order_of_adding_whatever_is_erased) {
    Random random{14};
    Item items[6]{};
    List<Item> list;
    u32 listed = 0;
    for (u32 time = 1; time < 500; ++time) {
        Item& item = items[random.below(6)];
        if (item.added_at)
            list.erase(item);
        else
            list.push_back(item);
        listed += item.added_at ? -1 : 1;
        item.added_at = item.added_at ? 0 : time;
        u32 last = 0, visited = 0;
        list.for_each([&](const Item& each) {
            EXPECT(std::exchange(last, each.added_at) < each.added_at);
            ++visited;
        });
        REQUIRE(visited == listed);
    }
}

TEST(core_containers, xarray_spares_the_newer_object_of_a_number) {
    Xarray<Item> xarray;
    Item older{}, newer{}, far{};
    MUST(xarray.store(1U << 31, far));
    MUST(xarray.store(7, older));
    MUST(xarray.store(7, newer));
    xarray.erase(7, older);
    EXPECT(xarray.load(7) == &newer);
    u32 time = 0;
    xarray.for_each([&](Item& item) { item.added_at = ++time; });
    EXPECT(older.added_at == 0 && newer.added_at == 1 && far.added_at == 2);
    xarray.erase(7, newer);
    EXPECT(!xarray.load(7));
}
