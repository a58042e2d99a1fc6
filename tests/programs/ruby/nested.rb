def double(number)
  number * 2 # @callee
end

def descend(depth)
  return if depth.zero?

  [1, 2].each do |row|
    below = depth - 1 # @level
    descend(below) # @down
  end
end

[1, 2].each do |row|
  total = row # @outer
  1.times do |column|
    total += column # @inner
  end
end

[1, 2].each do |row|
  number = row + 1 # @pass
  double(number)
end

descend(2)
