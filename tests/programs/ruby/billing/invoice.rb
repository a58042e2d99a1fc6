class Billing::Invoice
  def total
    21 * Billing::RATE # @total
  end
end
