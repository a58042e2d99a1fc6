class Point
  attr_reader :x, :y

  def initialize(x, y)
    @x = x
    @y = y
  end
end

def add(a, b) # @head
  result = a + b # @add
  result.itself # @return
end

def squares(passes)
  total = 0
  last = 0
  i = 0
  while i < passes
    square = i * i % 1000 # @square
    total = add(total, square) # @call
    last = total # @after
    i += 1
  end
  puts "total=#{last}"
end

def values
  count = 42
  ratio = 2.5
  name = "héllo"
  numbers = [10, 20, 30]
  point = Point.new(31, 47)
  if count < 0 # @values
    p ratio, name, numbers, point # @dead
  end
  puts "count=#{count}"
end

def crash(code)
  raise ArgumentError, "bad code #{code}" # @crash
end

def spin
  ticks = 0
  puts "pid=#{Process.pid}"
  $stdout.flush
  while ticks < 60_000
    ticks += 1 # @tick
    sleep 0.01
  end
end

def main(mode)
  case mode
  when "squares" then squares(Integer(ARGV[1]))
  when "values" then values
  when "crash" then crash(13)
  when "spin" then spin
  when "greet" then puts "hello #{$stdin.gets}"
  when "output"
    $stdout.write "one\nhéllo 世界\nno newline"
    $stderr.write "two\n"
  else exit 7
  end
end

main(ARGV[0])
