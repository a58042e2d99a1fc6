require "rspec/autorun"
require_relative "sizes"

RSpec.describe "twice" do
  it "doubles", :aggregate_failures do
    [1, 2, 13, 4, 5, 6].each { |n| expect(twice(n)).to eq(n + n) }
    label
  end
end
