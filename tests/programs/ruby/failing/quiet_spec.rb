require "rspec/autorun"

class Mailer
  def deliver = nil
end

RSpec.describe "Cart" do
  it "aggregates", :aggregate_failures do
    n = 5
    expect(n).to eq(6) # @aggregates
    n = 8
    expect(n).to eq(7)
  end

  it "aggregates a block" do
    n = 1
    aggregate_failures do
      expect(n).to eq(1)
      expect(n).to eq(2) # @block
    end
  end

  it "is pending", :aggregate_failures do
    pending
    expect(1).to eq(2)
  end

  it "meets its mock" do
    mailer = double("mailer")
    expect(mailer).to receive(:deliver)
    mailer.deliver
  end

  it "misses a message" do
    n = 2
    mailer = double("mailer")
    expect(mailer).to receive(:open)
    expect(mailer).to receive(:deliver) # @missed
    mailer.open
  end

  it "misses one while aggregating", :aggregate_failures do
    n = 3
    expect(Mailer).to receive(:new) # @both
  end

  it "misses any instance" do
    n = 4
    expect_any_instance_of(Mailer).to receive(:deliver) # @any
  end

  it "gets other arguments" do
    n = 6
    mailer = double("mailer")
    expect(mailer).to receive(:deliver).with(1)
    mailer.deliver(n) # @arguments
  end
end
