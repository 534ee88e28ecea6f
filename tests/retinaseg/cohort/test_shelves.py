from pathlib import PurePosixPath

from hypothesis import given
from hypothesis import strategies as st

from retinaseg.cohort.shelves import Shelf, Spool, path_key

KEYS = st.text("ab/. é\udce9", max_size=4)


@given(st.lists(st.tuples(KEYS, st.integers())), KEYS)
def test_a_shelf_is_a_dict(items, prefix):
    shelf, plain = Shelf(items), dict(items)
    assert list(shelf.items()) == list(plain.items()) and len(shelf) == len(plain)
    assert (prefix in shelf, shelf.get(prefix)) == (prefix in plain, plain.get(prefix))
    assert list(shelf.under(prefix)) == [plain[key] for key in sorted(plain) if key.startswith(prefix)]


@given(st.lists(st.integers(), min_size=1))
def test_a_spool_is_a_list(values):
    spool = Spool(values)
    assert (list(spool), len(spool), spool[-1], spool[::2]) == (values, len(values), values[-1], values[::2])


def test_keys_sort_as_paths_do():
    names = ["a b/c", "a.jpg", "a/z", "a/b/c", "B"]
    assert sorted(names, key=path_key) == sorted(names, key=PurePosixPath)
