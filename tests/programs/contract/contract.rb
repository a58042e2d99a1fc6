class Node
  def initialize(value)
    @value = value
    @next = self
  end
end

def add(a, b) # @head result
  result = a + b
  result
end

def rules
  total = 0
  9.times do |i|
    flag = i == 5 ? 0 : nil
    total = add(total, i) # @shared
  end
  if total < 0
    puts "negative" # @dead
  end
  puts "total=#{total}"
end

def values(count)
  text = "q\"\n" + "é" * 5 + "x" * 19_992
  numbers = (1000...2000).to_a
  table = (0...1000).to_h { |key| [key, key + 5000] }
  ring = Node.new(7)
  texts = [text]
  result = count + numbers.size # @values
  result
end

def spin(limit)
  ticks = 0
  while ticks < limit
    ticks += 1 # @tick
    sleep 0.01
  end
end

if ARGV[0] == "rules"
  rules
else
  limit = values(59_000)
  spin(limit)
end
