require "test/unit"

class UnitTest < Test::Unit::TestCase
  def test_lookup
    prices = { pen: 3 }
    prices.fetch(:ink) # @missing
  end
end
