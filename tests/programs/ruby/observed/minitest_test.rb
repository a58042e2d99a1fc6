require "minitest/autorun"
require_relative "postage"

class ParcelTest < Minitest::Test
  def setup = @parcel = Postage::Parcel.new(2)

  def test_home = assert_equal(8, @parcel.price(:home))

  def test_later = skip

  def test_abroad
    assert_equal 8, @parcel.price(:home)
    assert_equal 18, @parcel.price(:abroad) # @wrong
  end
end
