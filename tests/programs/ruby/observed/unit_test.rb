require "test/unit"
require_relative "postage"

class ParcelTest < Test::Unit::TestCase
  def setup = @parcel = Postage::Parcel.new(2)

  def test_later = omit

  data(home: [:home, 8], abroad: [:abroad, 18])
  def test_price((zone, price))
    assert_equal 8, @parcel.price(:home)
    assert_equal price, @parcel.price(zone) # @wrong
  end
end
