class Base
  def size(n) = n
end

class Double < Base
  def size(n) = super(n) + super(n + 1)
end

class Made
  define_method(:twice) { |n| n * 2 }
end

def fails(n) = raise(ArgumentError, "bad #{n}")

def tidy = nil

def passes_on(n)
  fails(n)
ensure
  tidy
end

def rescues(n)
  passes_on(n)
rescue ArgumentError
  nil
end

def thrown
  throw :out
  :never
end

def grows(list, by: 1)
  list << by
  list.each { |item| return item if item > 1 }
end

def endings
  rescues(1)
  catch(:out) { thrown }
  grows([1], by: 2)
  Made.new.twice(4)
  Double.new.size(5)
end

def down(n) = down(n + 1)

def overflows
  down(0)
rescue SystemStackError
  tidy
  :rescued
end

def add(sum, n) = sum + n

def last(sum) = add(sum, 1)

def many = last(150_000.times.reduce(0) { |sum, n| add(sum, n) })

def late(n)
  return 0 if n < 5000

  -1 # @late
end

def hot = exit((0..Integer(ARGV[1])).sum { late(_1) }.zero?)

def killed
  Process.kill(:KILL, Process.pid)
end

send(ARGV[0]) # @start
