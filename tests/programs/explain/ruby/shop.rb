class Cart
  def initialize(price, percent)
    @price = price
    @percent = percent
  end

  def total
    return @price if @percent.zero?

    @price - Pricing.discount(@price, @percent)
  end
end

module Pricing
  def self.rate(percent)
    [percent, 90].min # @rate
  end

  def self.discount(price, percent)
    return price * rate(percent) / 100 if percent < 20

    price * (rate(percent) / 100) # @bug
  end
end

def shipping(weight)
  raise ArgumentError, "negative weight" if weight.negative? # @raise

  5
end

def checkout(price, percent, weight)
  Cart.new(price, percent).total + shipping(weight)
end
