import sys
import unittest


def main(arguments):
    status = 2 if arguments else 0
    sys.exit(status)  # @exit


class Exits(unittest.TestCase):
    def test_expected(self):
        with self.assertRaises(SystemExit):
            main([])

    def test_unexpected(self):
        main(["--bad"])
