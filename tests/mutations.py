"""Sound JSON with one value of another shape. Made from nothing, it would seldom get far."""

from hypothesis import strategies as st

ODD = [
    None,
    True,
    0,
    1e400,
    "",
    " ",
    "..",
    "/",
    "a\0b",
    "\ud800",
    "-x",
    [],
    [None],
    [[]],
    {},
    {"": 1},
]


def mutated(table):
    places = list(_places(table))[1:]
    return st.builds(_replaced, st.just(table), st.sampled_from(places), st.sampled_from(ODD))


def every_mutation(table):
    return [_replaced(table, place, odd) for place in list(_places(table))[1:] for odd in ODD]


def _places(value, here=()):
    yield here
    for key, inner in _items(value):
        yield from _places(inner, (*here, key))


def _items(value):
    if isinstance(value, list):
        return list(enumerate(value))
    return list(value.items()) if isinstance(value, dict) else []


def _replaced(value, place, new):
    if not place:
        return new
    copy = value.copy()
    copy[place[0]] = _replaced(value[place[0]], place[1:], new)
    return copy
