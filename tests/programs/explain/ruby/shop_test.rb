require "minitest/autorun"
require_relative "shop"

class ShopTest < Minitest::Test
  def test_no_discount
    assert_equal 105, checkout(100, 0, 1)
  end

  def test_big_discount_threshold
    assert_equal 86, checkout(100, 19, 1)
  end

  def test_big_discount
    small = checkout(100, 10, 1)
    got = checkout(300, 25, 1)
    assert_equal [95, 230], [small, got] # @assert
  end

  def test_small_discount
    assert_equal 195, checkout(200, 5, 1)
  end
end
