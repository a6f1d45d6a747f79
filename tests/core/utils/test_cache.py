from lexpand.utils.cache import BoundedCache


def test_put_clears_full_cache_only_for_new_key():
    cache = BoundedCache(2)
    for key, value in [("a", 1), ("b", 2), ("b", 3)]:
        cache.put(key, value)
    assert cache == {"a": 1, "b": 3}
    cache.put("c", 4)
    assert cache == {"c": 4}
