require "set"

Item = Struct.new(:name, :price)

class Cart
  def initialize(prices)
    @prices = prices
  end

  def self.build = new([10, 20])

  def total
    sum = 0
    @prices.each do |price| # @each
      sum += price # @block
    end
    sum # @sum
  end
end

class Invoice
  def total = 99
end

class Slow
  def inspect = sleep(60)
end

def values
  ages = { "ada" => 36, bob: 41 }
  item = Item.new("pen", 3)
  cart = Cart.build
  seen = Set[1, 2]
  nothing = nil
  bytes = "\xFF".b
  bare = BasicObject.new
  cycle = [1].tap { |list| list << list }
  big = Array.new(1_000_000) { |i| i * 2 }
  long = "#{"x" * 100_000}end"
  puts "done" # @values
end

def steps
  require "shellwords"
  words = Shellwords.split("a b") # @library
  sum = Cart.build.total # @call
  puts Invoice.new.total + sum + words.size # @after
end

def parse(text)
  Integer(text) # @parse
end

def work(id)
  25.times do |pass|
    Thread.pass # @work
  end
end

def child(how)
  puts "in #{how}" # @child
end

case ARGV[0]
when "values" then values
when "steps" then steps
when "slow"
  slow = Slow.new
  puts "slow" # @slow
when "raise"
  parse("rescued") rescue nil
  parse("fatal")
when "workers" then Array.new(4) { |id| Thread.new { work(id) } }.each(&:join)
when "hang"
  waiter = Thread.new { Queue.new.pop } # @pop
  waiter.name = "waiter"
  Thread.pass until waiter.stop?
  puts "hanging"
  sleep
when "children"
  Process.wait(fork { child("fork") })
  system(RbConfig.ruby, __FILE__, "spawned")
  puts "parent done"
when "spawned" then child("spawn")
when "debugger"
  require "debug"
  debugger # @debugger
  puts "after"
when "beat"
  10_000.times do |beat|
    File.write(ARGV[1], beat.to_s) # @beat
    sleep 0.02
  end
end
