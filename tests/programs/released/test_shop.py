import pytest
import shop


def test_few():
    assert shop.total([1, 2]) == 6


def test_many():
    got = shop.total([1, 10])
    assert got == 22


def test_group():
    shop.group()


@pytest.mark.skip
def test_later():
    pass
