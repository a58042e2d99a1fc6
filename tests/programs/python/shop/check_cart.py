import unittest

from cart import Cart, Item


class Totals(unittest.TestCase):
    def test_a_expected_error(self):
        self.assertRaises(ValueError, Cart([Item("refund", -1)], 0).total)

    def test_b_skipped(self):
        self.skipTest("not today")

    @unittest.expectedFailure
    def test_c_known_bug(self):
        self.assertEqual(Cart([], 4).total(), 0)

    def test_discount(self):
        got = Cart([Item("tea", 30)], 20).total()
        self.assertEqual(got, 24)  # @assert
