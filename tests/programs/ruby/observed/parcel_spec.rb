require "rspec/autorun"
require_relative "postage"

RSpec.describe Postage::Parcel do
  let(:parcel) { Postage::Parcel.new(2) }

  it { expect(parcel.price(:home)).to eq(8) }

  it "is known to fail" do
    pending
    expect(parcel.price(:home)).to eq(0)
  end

  it "goes abroad" do
    expect(parcel.price(:home)).to eq(8)
    expect(parcel.price(:abroad)).to eq(18) # @wrong
  end
end
