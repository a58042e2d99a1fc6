import unittest

import sizes


class Sizes(unittest.TestCase):
    def test_twice(self):
        for n in (1, 2, 13, 4, 5, 6):
            with self.subTest(n=n):
                self.assertEqual(sizes.twice(n), n + n)
        sizes.label()
