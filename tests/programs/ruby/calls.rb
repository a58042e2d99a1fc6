# Every way in which a call can go. The argument names the one to run.

def rescued(text = 'x')
  Integer(text) # @parse
rescue ArgumentError
  -1 # @fallback
end

def rescued_by_callee
  found = rescued # @callee
  nothing
end

def nothing
  raise IOError, 'unrelated'
rescue IOError
  nil
end

def retried
  tries = 0
  begin
    tries += 1
    raise 'again' if tries < 2 # @again
  rescue RuntimeError
    retry
  end
  tries
end

def ensured
  return 1
ensure
  closed = true # @closed
end

def cleaned_up
  raise KeyError, 'first'
ensure
  begin
    raise IOError, 'second'
  rescue IOError
    nil
  end
end

def overruled
  raise KeyError, 'first'
ensure
  return nil
end

def found
  [1, 2, 3].each do |n|
    return n * 10 if n > 1
  end
  -1
end

def doubled
  n = 'outer'
  all = [1, 2].map do |n| # @map
    twice = n * 2 # @twice
  end
  all
end

def walk(depth = 1, &block)
  return yield(depth) if depth == 0

  seen = []
  walk(depth - 1) { |level| seen << level } if depth > 0
  seen
end

def nested(depth = 2)
  [depth].each do |level|
    nested(level - 1) if level > 0 # @recurse
  end
  depth
end

def thrown
  throw :away
  1
end

def looped
  loop do
    raise StopIteration
  end
end

def through_block
  [1].each do |n|
    Integer('x')
  end
end

def short(n = 1) = n + 1

def in_fiber
  first = Fiber.yield(1)
  first + 1
end

def endless = endless

def overflowed
  endless # @overflow
rescue SystemStackError
  0 # @recovered
end

def changed
  numbers = (0...500).to_a
  tree = { a: { b: { c: [1] } } }
  numbers[400] = -1 # @item
  tree[:a][:b][:c] << 2 # @deep
end

if ARGV[0] == 'in_fiber'
  one, two = Array.new(2) { Fiber.new { in_fiber } }
  [one, two, two, one].zip([0, 0, 20, 10]) { |fiber, value| fiber.resume(value) }
else
  catch(:away) { send(ARGV[0]) }
end
