require "minitest/autorun"
require_relative "sizes"

class SizesTest < Minitest::Test
  def test_twice
    [1, 2, 13].each { |n| assert_equal [n + n, SIZE], [twice(n), SIZE] }
  end
end
