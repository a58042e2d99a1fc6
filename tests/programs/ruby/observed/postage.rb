module Postage
  def self.rate(zone)
    return 4 if zone == :home

    -9 # @bug
  end

  class Parcel
    def initialize(kilos)
      @kilos = kilos
    end

    def price(zone) = @kilos * Postage.rate(zone)
  end
end
