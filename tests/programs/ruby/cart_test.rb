require "minitest/autorun"

class CartTest < Minitest::Test
  def test_expected_error
    assert_raises(ArgumentError) { Integer("x") }
  end

  def test_skipped
    skip "later"
  end

  def test_total
    got = [10, 20].sum - 5
    assert_equal 20, got # @wrong
  end
end
