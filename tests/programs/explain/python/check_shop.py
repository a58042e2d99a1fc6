import unittest

from shop import checkout


class Discounts(unittest.TestCase):
    def test_no_discount(self):
        self.assertEqual(checkout(100, 0, 1), 105)

    def test_big_discount_threshold(self):
        self.assertEqual(checkout(100, 19, 1), 86)

    def test_big_discount(self):
        small = checkout(100, 10, 1)
        got = checkout(300, 25, 1)
        self.assertEqual((small, got), (95, 230))  # @assert

    def test_small_discount(self):
        self.assertEqual(checkout(200, 5, 1), 195)
